"""A spec file for models that were derived from another, keeping that one's statements and comments."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from bnlang.diagnostics import NOWHERE, Reporter, Span
from bnlang.diagnostics.files import path_from
from bnlang.model.cpd import CPD
from bnlang.model.network import Network
from bnlang.model.prior import PriorLine
from bnlang.model.program import Program
from bnlang.model.resolution import Resolver
from bnlang.model.respelling import Spelling, respell
from bnlang.model.spelling import has_unknowns, spell_cpd
from bnlang.report.spec_comments import Comments
from bnlang.syntax import tree
from bnlang.syntax.names import name_node
from bnlang.syntax.printer import print_file

_UNKNOWN = tree.Outcome(tree.Unknown())


@dataclass(frozen=True)
class Derived:
    network: Network
    digits: Mapping[str, int] = field(default_factory=dict)
    """How far to round each fitted variable's numbers."""


def spec_text(
    program: Program, models: Sequence[Derived], spelling: Spelling | None = None, folder: Path | None = None
) -> str:
    """With a folder, the data line is changed to work from there."""
    writer = _Writer(program, {model.network.name: model for model in models}, spelling)
    return print_file(writer.file(folder))


def _holds_cpds(statement: tree.Statement) -> bool:
    return isinstance(statement, tree.Cpd) or (
        isinstance(statement, tree.Loop) and any(map(_holds_cpds, statement.body))
    )


def _declarations(statement: tree.Statement) -> Iterator[tree.Statement]:
    """What is left of a statement without its CPDs."""
    if isinstance(statement, tree.Loop):
        if body := tuple(*_declarations(inner) for inner in statement.body):
            # It ends at its last declaration, so that later comments go with the CPDs.
            yield replace(statement, body=body, span=Span(statement.span.start, body[-1].span.end))
    elif not isinstance(statement, tree.Cpd):
        yield statement


def _is_inside(node: tree.Node, outer: tree.Node) -> bool:
    return outer.span.start <= node.span.start < outer.span.end


class _Writer:
    def __init__(self, program: Program, models: Mapping[str, Derived], spelling: Spelling | None) -> None:
        self._program, self._models, self._spelling = program, models, spelling
        self._file = program.syntax
        self._blocks = {model.name.text: model for model in self._file.statements if isinstance(model, tree.Model)}
        self._comments = Comments(program.source.text, self._file.comments)
        self._bodies: dict[str, list[tree.Statement]] = {}

    def file(self, folder: Path | None) -> tree.File:
        statements: list[tree.Statement] = []
        for statement in self._file.statements:
            if isinstance(statement, tree.Model):
                statements += self._model(statement) if statement.name.text in self._models else ()
            elif isinstance(statement, tree.Prior):
                statements += self._prior(statement)
            elif isinstance(statement, tree.Data) and folder:
                path = statement.path.text
                path = path if Path(path).is_absolute() else path_from(folder, self._program.folder / path)
                statements.append(replace(statement, path=tree.Name(path, quoted=True)))
            elif not _holds_cpds(statement):
                statements.append(statement)
        for name in self._blocks.keys() - self._models.keys():
            self._comments.remove_with(self._blocks[name])
        if not self._blocks:
            (name,) = self._models
            body = self._body(name, [each for each in self._file.statements if _holds_cpds(each)])
            declarations = (each for each in statements if isinstance(each, tree.Declaration | tree.Computed))
            declared = max((each.span.end for each in declarations), default=0)
            statements = sorted([*statements, *self._placed(body, declared)], key=lambda each: each.span.start)
        return replace(self._file, statements=tuple(statements), comments=self._comments.left)

    def _placed(self, body: Sequence[tree.Statement], after: int) -> list[tree.Statement]:
        """New statements get a place past the end of this line, so that its comment stays on it."""
        place = self._comments.line_end(after)
        return [replace(each, span=Span(place, place)) if each.span == NOWHERE else each for each in body]

    # Priors

    @cached_property
    def _prior_lines(self) -> dict[Span, list[tuple[PriorLine, bool]]]:
        """What each written line says of each of its targets, and whether that still matches anything."""
        by_span = defaultdict(list)
        for prior in self._program.priors.values():
            networks = (*model.network.extremes() for model in self._models.values())
            reporter = Reporter(prior.source)
            # A line can fail on a leaf that `unknown` has opened, and the text would then not compile.
            with reporter.raising():
                matched = set().union(*(Resolver(network, prior, reporter).matched for network in networks))
            for line in prior.lines:
                by_span[line.span].append((line, line in matched))
        return by_span

    def _prior(self, block: tree.Prior) -> Iterator[tree.Prior]:
        """A line that matches nothing is an error, so it becomes a comment."""
        lines = [(line, self._prior_line(line)) for line in block.lines if isinstance(line, tree.PriorLine)]
        kept = tuple(new for _, new in lines if new)
        if not kept and all(cpd.is_known for model in self._models.values() for cpd in model.network.cpds.values()):
            self._comments.comment_out(block.span)
            return
        for line, new in lines:
            if not new:
                self._comments.comment_out(line.span)
        yield replace(block, lines=kept)

    def _prior_line(self, line: tree.PriorLine) -> tree.PriorLine | None:
        if line.span not in self._prior_lines and isinstance(line.distribution, tree.Braces):
            odds = tuple(
                each
                for each in line.distribution.arguments
                if isinstance(each.key, tree.Name | tree.Number) and each.key.text in self._models
            )
            return replace(line, distribution=tree.Braces(odds)) if len(odds) > 1 else None
        targets = self._prior_lines[line.span]
        used = [name_node(each.target or each.kind) for each, is_matched in targets if is_matched]
        return line if len(used) == len(targets) else replace(line, targets=tuple(used)) if used else None

    # Models

    def _lineage(self, name: str) -> list[tree.Model]:
        """The models that this one extends, the furthest first, and then itself."""
        blocks = [self._blocks[name]]
        while base := blocks[0].base:
            blocks.insert(0, self._blocks[base.text])
        return blocks

    def _full_body(self, name: str) -> list[tree.Statement]:
        if name not in self._bodies:
            self._bodies[name] = self._body(name, [*block.body for block in self._lineage(name)])
        return self._bodies[name]

    def _model(self, block: tree.Model) -> Iterator[tree.Model]:
        body = self._full_body(block.name.text)
        if block.base and block.base.text not in self._models:
            self._fold(block, body)
            return
        inherited = set(self._full_body(block.base.text)) if block.base else set()
        own = [each for each in body if _is_inside(each, block) or (_holds_cpds(each) and each not in inherited)]
        yield replace(block, body=tuple(self._placed_in(block, own)))

    def _placed_in(self, block: tree.Model, body: Sequence[tree.Statement]) -> list[tree.Statement]:
        is_one_line = self._comments.line_end(block.span.start) > (block.body or (block,))[0].span.end
        return list(body) if is_one_line else self._placed(body, block.span.start)

    def _fold(self, block: tree.Model, body: Sequence[tree.Statement]) -> None:
        """Print a model with what it inherits. That comes from elsewhere in the file, so it is printed on its own."""
        lineage = sorted(self._lineage(block.name.text), key=lambda each: each.span)
        inside = [*self._comments.within(each.span) for each in lineage]
        comments = Comments(self._program.source.text, inside)
        starts = sorted(each.span.start for each in body)
        for statement in (*each.body for each in lineage):
            if bisect_left(starts, statement.span.start) == bisect_left(starts, statement.span.end):
                comments.remove_with(statement)
        span = Span(lineage[0].span.start, lineage[-1].span.end)
        folded = replace(block, base=None, body=tuple(self._placed_in(lineage[0], body)), span=span)
        text = print_file(replace(self._file, statements=(folded,), comments=comments.left))
        self._comments.remove(block.span)
        self._comments.add(text.rstrip("\n"), block.span)

    def _body(self, name: str, written: Sequence[tree.Statement]) -> list[tree.Statement]:
        """A model's statements: those for roots that had none, and then the rest in the order written."""
        model, original = self._models[name], self._program.networks[name]
        written = sorted(written, key=lambda statement: statement.span)
        starts = [statement.span.start for statement in written]
        by_statement: dict[int, list[CPD]] = defaultdict(list)
        for cpd in model.network.cpds.values():
            by_statement[bisect_right(starts, cpd.written.span.start) - 1 if cpd.written else -1].append(cpd)

        def spelt(cpd: CPD) -> tree.Cpd:
            digits = model.digits.get(cpd.child.name)
            # A variable with a choice of parents may not have a form.
            if self._spelling and cpd.child.name not in model.network.choices:
                return respell(cpd, self._spelling, digits)
            return spell_cpd(cpd, original.cpds[cpd.child.name], digits)

        body: list[tree.Statement] = [
            root for root in map(spelt, by_statement[-1]) if root.form not in (None, _UNKNOWN)
        ]
        for index, statement in enumerate(written):
            cpds = by_statement[index]
            is_unchanged = all(cpd is original.cpds[cpd.child.name] for cpd in cpds) and not self._spelling
            # A `?` that the other numbers force is spelt out, so that a fitted file has none left.
            is_unchanged = is_unchanged and not (all(cpd.is_known for cpd in cpds) and has_unknowns(statement))
            if cpds and is_unchanged and len(cpds) == self._children_of(statement):
                body.append(statement)
            else:
                body += [*_declarations(statement), *_joined([spelt(cpd) for cpd in cpds])]
        return body

    @cached_property
    def _cpd_starts(self) -> list[list[int]]:
        """For each model, where its CPDs are written."""
        networks = self._program.networks.values()
        return [sorted(cpd.written.span.start for cpd in each.cpds.values() if cpd.written) for each in networks]

    def _children_of(self, statement: tree.Statement) -> int:
        """How many CPDs the statement defines where none of them is replaced."""
        start, end = statement.span
        return max(bisect_left(starts, end) - bisect_left(starts, start) for starts in self._cpd_starts)


def _joined(statements: list[tree.Cpd]) -> Iterator[tree.Cpd]:
    """Neighbours that say the same of different children, as one statement."""
    for _, group in groupby(statements, key=lambda statement: (statement.parents, statement.form)):
        first, *others = group
        yield replace(first, children=(*first.children, *(other.children[0] for other in others)))
