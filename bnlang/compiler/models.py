"""Assembles each model from its statements and those that it extends, and finds cycles."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from bnlang.compiler.context import Context
from bnlang.compiler.cpds import Definition, compile_statement, implicit_root
from bnlang.compiler.families import compile_choices, has_choices
from bnlang.compiler.sharing import link_shared
from bnlang.compiler.variables import Declarations
from bnlang.diagnostics import Span
from bnlang.diagnostics.record import AbandonedError
from bnlang.diagnostics.wording import choices
from bnlang.model.cpd import CPD
from bnlang.model.network import Network
from bnlang.regions.variable import Variable
from bnlang.syntax import tree

UNNAMED = "default"
_MOST_CYCLES = 10
_LONGEST_PATH = 20


def compile_models(
    statements: Sequence[tree.Statement], declarations: Declarations, context: Context
) -> dict[str, Network | None]:
    """Every model by name; None for one that has faults."""
    models = [statement for statement in statements if isinstance(statement, tree.Model)]
    loose = [statement for statement in statements if isinstance(statement, tree.Cpd)]
    if models and loose:
        help = "move it into a model; to use it in several, put it in one and let the others `extends` that"
        context.reporter.add("bad-form", "this statement is outside every model", loose[0].span, help)
    return _Models(models or [tree.Model(tree.Name(UNNAMED), None, tuple(loose))], declarations, context).networks()


def find_cycles(parents: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Paths along the edges that end where they start. No two share an edge."""
    remaining = {child: list(each) for child, each in parents.items()}
    cycles: list[list[str]] = []
    while len(cycles) < _MOST_CYCLES:
        try:
            TopologicalSorter(remaining).prepare()
            break
        except CycleError as error:
            cycles.append(error.args[1])
            for parent, child in pairwise(cycles[-1]):
                remaining[child].remove(parent)
    return cycles


def _path_text(path: list[str]) -> str:
    half = _LONGEST_PATH // 2
    return " -> ".join(path if len(path) <= _LONGEST_PATH else [*path[:half], "...", *path[-half:]])


class _Models:
    def __init__(self, models: Sequence[tree.Model], declarations: Declarations, context: Context) -> None:
        self._declarations, self._context, self._reporter = declarations, context, context.reporter
        seen: dict[str, Span] = {}
        self._models = {model.name.text: model for model in models if context.first_use(seen, model.name, "the model")}
        self._roots: dict[Variable, CPD] = {}

    def networks(self) -> dict[str, Network | None]:
        bases, context = self._bases(), self._context
        shared = context.variables
        definitions: dict[str | None, dict[str, Definition]] = {None: {}}
        latents: dict[str | None, dict[str, Variable]] = {None: {}}
        networks = {}
        for name in TopologicalSorter(bases).static_order():
            model, base = self._models[name], next(iter(bases[name]), None)
            context.expander.spend(len(shared), model.name.span)
            statements = list(context.expander.unrolled(model.body))
            latents[name] = self._declarations.latents(statements, latents[base])
            context.variables = shared | latents[name]
            definitions[name] = definitions[base] | self._own_definitions(statements)
            networks[name] = self._network(model, definitions[name])
        context.variables = shared
        return {name: networks[name] for name in self._models}

    def _bases(self) -> dict[str, list[str]]:
        bases: dict[str, list[str]] = {name: [] for name in self._models}
        for name, model in self._models.items():
            if model.base and model.base.text in self._models:
                bases[name] = [model.base.text]
            elif model.base and not self._context.has_syntax_errors:
                help = choices(model.base.text, self._models, "the models are")
                self._reporter.add("unknown-name", f"`{model.base.text}` is not a model", model.base.span, help)
        while cycles := find_cycles(bases):
            for path in cycles:
                message = f"models extend each other in a circle: {_path_text(path[::-1])}"
                self._reporter.add("cycle", message, self._models[path[0]].name.span, "let one of them extend nothing")
                bases[path[0]] = []
        return bases

    def _own_definitions(self, statements: Sequence[tree.Statement]) -> dict[str, Definition]:
        seen: dict[str, Span] = {}
        definitions = {}
        for statement in statements:
            if isinstance(statement, tree.Broken) and "latent" in statement.words:
                self._context.doubtful.update(statement.words)
            elif isinstance(statement, tree.Cpd):
                compile_one = compile_choices if has_choices(statement) else compile_statement
                for definition in compile_one(statement, self._context):
                    help = "keep one statement for it, with all its parents"
                    if self._context.first_use(seen, definition.name, "as a child,", help):
                        definitions[definition.name.text] = definition
        return definitions

    def _network(self, model: tree.Model, definitions: dict[str, Definition]) -> Network | None:
        cycles = find_cycles({name: list(definition.parents) for name, definition in definitions.items()})
        for path in cycles:
            *others, last = sorted(definitions[child].parents[parent] for parent, child in pairwise(path))
            where = f"model {model.name.text} has" if len(self._models) > 1 else "the variables form"
            related = [(span, "part of the cycle") for span in others[-5:] if span != last]
            self._reporter.add(
                "cycle", f"{where} a cycle: {_path_text(path)}", last, "remove one of these parents", related=related
            )
        cpds = {}
        for name, variable in self._context.variables.items():
            if name not in definitions and not variable.is_input:
                if variable not in self._roots:
                    self._roots[variable] = implicit_root(variable, self._context)
                cpds[name] = self._roots[variable]
            elif name in definitions and (cpd := definitions[name].cpd):
                cpds[name] = cpd
        with suppress(AbandonedError):
            linked = link_shared(cpds, self._reporter)
            if not cycles and all(definition.cpd for definition in definitions.values()):
                variables = frozendict(self._context.variables)
                open_ = {name: found for name in linked if name in definitions and (found := definitions[name].choices)}
                description = self._context.description(model)
                return Network(model.name.text, variables, frozendict(linked), description, frozendict(open_))
        return None
