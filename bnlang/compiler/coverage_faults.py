"""Turns the result of a coverage proof into diagnostics."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from bnlang.diagnostics import Reporter, Span
from bnlang.diagnostics.fixes import Fix, inserting
from bnlang.diagnostics.wording import listing, plural, whole
from bnlang.regions.boxes import Axis
from bnlang.regions.coverage import Coverage
from bnlang.regions.gaps import Gap
from bnlang.regions.space import Space
from bnlang.syntax import tree
from bnlang.syntax.printer import comma_list, label_text, text_of

_MOST_ADDED_ROWS = 64
_OPENING = re.compile(r"\s*~[\w\s]+\{")


def guard_span(line: tree.Line) -> Span:
    if not line.guard:
        return Span(line.span.start, line.span.start + len("otherwise"))
    return Span(line.guard[0].span.start, line.guard[-1].span.end)


@dataclass(frozen=True)
class CheckedBlock:
    """One table, rule list or tree level, as the proof saw it."""

    reporter: Reporter
    subject: str
    head: Span
    kind: tree.BlockKind
    space: Space
    lines: Sequence[tree.Line]
    """Without `otherwise`."""
    otherwise: tree.Line | None
    is_whole: bool
    """False if some line could not be read, so that a gap or an unneeded `otherwise` may not be real."""
    holds_entries: bool = False

    @property
    def _noun(self) -> str:
        return {"table": "row", "tree": "branch", "level": "branch"}.get(self.kind, "rule")

    def report(self, coverage: Coverage) -> bool:
        """Returns whether the block is a partition."""
        noun = self._noun
        for overlap in coverage.overlaps:
            case = comma_list(self.space.spell(overlap.shared))
            self.reporter.add(
                "rule-overlap",
                f"two {noun}{'es' if noun == 'branch' else 's'} of {self.subject} both apply"
                + (f" when {case}" if case else " to every case"),
                guard_span(self.lines[overlap.later]),
                "narrow one of them"
                + (", or write `rules first` to let the earlier one win" if noun == "rule" else ""),
                related=[(guard_span(self.lines[overlap.earlier]), f"this {noun} applies too")],
            )
        idle = [self.lines[index] for index in coverage.unreachable]
        for line in idle + ([self.otherwise] if self.otherwise and coverage.complete else []):
            self._report_unreachable(line)
        if coverage.gap and self.is_whole:
            self._report_gap(coverage.gap)
        has_losers = self.kind == "rules first" and bool(idle)
        return self.is_whole and not (coverage.overlaps or coverage.gap or has_losers)

    def _report_unreachable(self, line: tree.Line) -> None:
        if self.kind == "rules first":
            message = f"this rule of {self.subject} can never win"
            help = "the rules above it take every case that it matches: remove it, or move it up"
            self.reporter.add("unreachable-rule", message, guard_span(line), help)
            return
        cause = "the others cover every case" if not line.guard else "its tests exclude each other"
        cause += " or those above it" if line.guard and self.kind == "level" else ""
        message = f"this {self._noun} of {self.subject} applies to no case: {cause}"
        self.reporter.add("unreachable-rule", message, guard_span(line), "remove or correct it", severity="warning")

    def _report_gap(self, gap: Gap) -> None:
        space = self.space
        cases = "cases" if self.holds_entries else "parent configurations"
        total = whole(space.volume(0, space.flags))
        lacking = "probability" if self.holds_entries else "distribution"
        count = "some" if gap.count is None else whole(gap.count)
        message = f"{self.subject} has no {lacking} for {count} of {total} {cases}"
        if cut := [axis.variable.name for axis in space.axes.values() if axis.cuts]:
            message += f", counting the ranges between thresholds of {listing(cut)}"
        if gap.count is None:
            message += "; there are too many overlaps to count them"
        spell = space.spell_row if self.kind == "table" else space.spell
        # An entry rule needs a number, which only the modeller can supply.
        paste = [
            f"{comma_list(spell(box)) or 'otherwise'} -> {'…' if self.holds_entries else '?'}" for box in gap.boxes
        ]
        fixes = [] if self.holds_entries else self._additions(self._rows(gap) or paste)
        if gap.unlisted:
            paste.append(f"# and {plural(gap.unlisted, 'more case')}")
        help = f"add a {self._noun} for these, or `otherwise`"
        self.reporter.add("rule-gap", message, self.head, help, paste=paste, fixes=fixes)

    def _rows(self, gap: Gap) -> list[str]:
        """A small table gets a row for each missing case, since one row with `*` would tie their numbers."""
        if self.kind != "table" or gap.count is None or gap.count > _MOST_ADDED_ROWS:
            return []

        def labels(cell: tree.Expression, axis: Axis) -> list[str]:
            if isinstance(cell, tree.Braces):
                return [text_of(member) for member in cell.arguments]
            every = [label_text(state) for state in axis.variable.states if isinstance(cell, tree.Wildcard)]
            return every or [text_of(cell)]

        columns = (map(labels, self.space.spell_row(box), self.space.axes.values(), strict=False) for box in gap.boxes)
        return [f"{', '.join(row) or 'otherwise'} -> ?" for each in columns for row in product(*each)]

    def _additions(self, missing: list[str]) -> list[Fix]:
        """Fixes that end the block with the missing lines, or with `otherwise`."""
        source = self.reporter.source
        if self.lines:
            start, end = self.lines[-1].span
        elif opening := _OPENING.match(source.text, self.head.end):
            start, end = self.head.start, opening.end()
        else:
            return []
        first, last = source.place(Span(start, start)), source.place(Span(end, end))
        rest = last.text[last.column - 1 :]
        if rest.partition("#")[0].strip():
            lead, joint = "; " if self.lines else " ", "; "
        else:
            indent = first.text.removesuffix(first.text.lstrip()) + ("" if self.lines else "  ")
            lead = joint = "\n" + indent
            end += len(rest)
        options = {"Add the missing cases, each with `?`": missing, "Add `otherwise -> ?`": ["otherwise -> ?"]}
        return [inserting(title, end, lead + joint.join(lines)) for title, lines in options.items() if lines]
