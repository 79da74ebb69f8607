"""What a spec declares and where it uses each name, even if it has faults."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from bnlang.compiler.context import Context
from bnlang.compiler.expansion import Expander
from bnlang.compiler.variables import Declarations
from bnlang.diagnostics import Error, Reporter, Source, Span
from bnlang.diagnostics.record import AbandonedError
from bnlang.lsp.mentions import Mention, Mentions
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.parser import parse


class Symbol(NamedTuple):
    """A `stem` is the `Fault` of `Fault[1..30]`, and of `Fault7` too."""

    kind: Literal["variable", "stem", "domain", "model"]
    name: str


class Use(NamedTuple):
    symbol: Symbol
    span: Span
    declares: bool
    suffix: str = ""
    """The `7` of `Fault7`."""


class Symbols:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.file = tree.File(())
        self.variables: dict[str, Variable] = {}
        self.is_complete = False
        """False if a syntax error may hide some uses."""
        with suppress(AbandonedError, Error):
            self._declare(Reporter(source))
        self._stems: dict[str, list[Variable]] = {}
        for name, variable in self.variables.items():
            for stem in _stems_of(name):
                self._stems.setdefault(stem, []).append(variable)
        self._mentions = sorted(Mentions(self.variables_of).in_file(self.file), key=lambda each: each.node.span)
        self.uses = list(self._uses(self._mentions))

    def _declare(self, reporter: Reporter) -> None:
        self.file = parse(reporter)
        context = Context(self.file, reporter)
        declarations = Declarations(list(context.expander.unrolled(self.file.statements)), context)
        self.variables = context.variables
        for model in self.file.statements:
            if isinstance(model, tree.Model):
                self.variables = declarations.latents(context.expander.unrolled(model.body), {}) | self.variables
        self.is_complete = not context.has_syntax_errors

    def variables_of(self, node: tree.Node) -> list[Variable]:
        """Those that a reference stands for. Where a loop sets the index, the first with its stem stands for all."""
        if isinstance(node, tree.Name):
            return [self.variables[node.text]] if node.text in self.variables else []
        if not isinstance(node, tree.Indexed):
            return []
        with suppress(AbandonedError, Error):
            names = Expander(Reporter(self.source)).names(node)
            return [self.variables[name.text] for name in names if name.text in self.variables]
        return self._stems.get(node.stem.text, [])[:1]

    def _uses(self, mentions: Iterable[Mention]) -> Iterator[Use]:
        indexed = {each.node.stem.text for each in mentions if isinstance(each.node, tree.Indexed)}
        for kind, node, declares in mentions:
            if isinstance(node, tree.Indexed):
                yield Use(Symbol("stem", node.stem.text), node.stem.span, declares)
            elif kind == "variable" and (stem := next((s for s in _stems_of(node.text) if s in indexed), None)):
                yield Use(Symbol("stem", stem), node.span, declares, node.text[len(stem) :])
            else:
                yield Use(Symbol(kind, node.text), node.span, declares)

    def at(self, offset: int) -> tuple[Use, list[Variable]] | None:
        """The name under the cursor, with the variables that it stands for."""
        for use, mention in zip(self.uses, self._mentions, strict=True):
            if use.span.start <= offset <= use.span.end:
                return use, self.variables_of(mention.node) if mention.kind == "variable" else []
        return None

    def definitions(self, offset: int) -> list[Span]:
        if not (found := self.at(offset)):
            return []
        pairs = zip(self.uses, self._mentions, strict=True)
        declared = {use.span: mention for use, mention in pairs if use.declares and use.symbol == found[0].symbol}
        wanted = set(found[1])
        exact = [span for span, each in declared.items() if wanted.intersection(self.variables_of(each.node))]
        return exact or list(declared)

    def declared(self, kind: str) -> list[str]:
        return [use.symbol.name for use in self.uses if use.declares and use.symbol.kind == kind]

    def is_column(self, symbol: Symbol) -> bool:
        """Whether a data file holds this variable under its name."""
        statements = self.file.statements
        computed = (each.name for each in statements if isinstance(each, tree.Computed))
        if not any(isinstance(each, tree.Data) for each in statements) or symbol.kind not in ("variable", "stem"):
            return False
        unread = {*self.variables_of(name) for name in computed}
        named = self._stems.get(symbol.name, []) if symbol.kind == "stem" else self.variables_of(tree.Name(symbol.name))
        return any(not variable.is_latent and variable not in unread for variable in named)

    def model_at(self, offset: int) -> str | None:
        models = (each for each in self.file.statements if isinstance(each, tree.Model))
        return next((model.name.text for model in models if model.span.start <= offset < model.span.end), None)


def _stems_of(name: str) -> Iterator[str]:
    """Each way to read a name as a stem and an index."""
    for cut in range(max(1, len(name.rstrip("0123456789"))), len(name)):
        if name[cut] != "0" or cut == len(name) - 1:
            yield name[:cut]
