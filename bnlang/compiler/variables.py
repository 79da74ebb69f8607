"""Domains and variable declarations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from bnlang.compiler.computed import ColumnFormulas
from bnlang.compiler.context import Context
from bnlang.diagnostics import NOWHERE, Span
from bnlang.diagnostics.record import AbandonedError, each
from bnlang.diagnostics.wording import choices
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.printer import text_of
from bnlang.syntax.walk import descendants

MAX_VARIABLES = 100_000
MAX_STATES = 10_000_000
_BUILT_IN = {"bool": Variable("", ("false", "true")), "real": Variable("")}


class Declarations:
    """Reads the top-level declarations into `context.variables`, and then each model's latent ones on request."""

    def __init__(self, statements: Sequence[tree.Statement], context: Context) -> None:
        self._context, self._reporter = context, context.reporter
        self.formulas = ColumnFormulas(context)
        self._domains = dict(_BUILT_IN)
        """Each as a variable with no name."""
        self._seen: dict[str, Span] = {}
        self._states = 0
        self._latents: dict[tuple[str, tuple[str, ...], bool], Variable] = {}
        domain_names: dict[str, Span] = {}
        for statement in statements:
            if isinstance(statement, tree.Broken) and not {"|", "~"} & set(statement.words):
                context.doubtful.update(statement.words)
            elif isinstance(statement, tree.Domain) and context.first_use(domain_names, statement.name, "the domain"):
                with self._doubting([statement.name]):
                    self._domains[statement.name.text] = self._domain(statement)
        for statement in statements:
            if isinstance(statement, tree.Declaration):
                context.variables.update(self._declared(statement, self._seen))
        self._compute([statement for statement in statements if isinstance(statement, tree.Computed)])
        context.variables = dict(sorted(context.variables.items(), key=lambda item: self._seen[item[0]].start))

    @contextmanager
    def _doubting(self, names: Iterable[tree.Node]) -> Iterator[None]:
        """If a declaration has faults, using its names is not a further one."""
        try:
            yield
        except AbandonedError:
            parts = (*descendants(name) for name in names)
            self._context.doubtful.update(part.text for part in parts if isinstance(part, tree.Name))

    def _domain(self, statement: tree.Domain) -> Variable:
        if statement.name.text in _BUILT_IN:
            raise self._reporter.fault(
                "duplicate", "this domain is built in", statement.name.span, "choose another name"
            )
        if not isinstance(statement.states.members, tree.Braces):
            help = "list its states: `{low, high}`"
            raise self._reporter.fault("bad-domain", "a domain cannot be another's alias", statement.states.span, help)
        return _read_states(statement.states, self._domains, self._context)

    def _is_new(self, name: tree.Name, seen: dict[str, Span]) -> bool:
        if not name.text.strip():
            raise self._reporter.fault("bad-domain", "a variable's name cannot be blank", name.span, "give it a name")
        if len(seen) == MAX_VARIABLES:
            message = f"a spec may declare up to {MAX_VARIABLES:,} variables"
            raise self._reporter.fault("too-large", message, name.span, "use shorter ranges")
        return self._context.first_use(seen, name, "the variable")

    def _declared(self, statement: tree.Declaration, seen: dict[str, Span]) -> dict[str, Variable]:
        with self._doubting(statement.names):
            names = self._context.expander.all_names(statement.names)
            template = replace(
                _read_states(statement.states, self._domains, self._context),
                is_input=statement.role == "input",
                is_latent=statement.role == "latent",
                description=self._context.description(statement),
            )
            self._states += len(names) * template.size
            if self._states > MAX_STATES:
                message = f"the variables may have up to {MAX_STATES:,} states in all"
                raise self._reporter.fault("too-large", message, statement.span, "use fewer variables or states")
            return {name.text: replace(template, name=name.text) for name in names if self._is_new(name, seen)}
        return {}

    def _compute(self, statements: Sequence[tree.Computed]) -> None:
        """Each after the computed variables that it reads."""
        by_name: dict[str, tree.Computed] = {}
        for statement in statements:
            with self._doubting([statement.name]):
                if self._is_new(name := self._context.expander.name(statement.name), self._seen):
                    by_name[name.text] = statement
        reads = {
            name: sorted(
                {part.text for part in descendants(statement.formula) if isinstance(part, tree.Name)}
                & by_name.keys() - {name}
            )
            for name, statement in by_name.items()
        }
        try:
            order = list(TopologicalSorter(reads).static_order())
        except CycleError as error:
            message = f"computed variables form a cycle: {' -> '.join(error.args[1])}"
            self._reporter.add("cycle", message, self._seen[error.args[1][0]], "compute one of them from columns alone")
            self._context.doubtful.update(by_name)
            return
        for each_name in order:
            statement = by_name[each_name]
            with self._doubting([tree.Name(each_name)]):
                template = Variable(
                    each_name, is_input=statement.role == "input", description=self._context.description(statement)
                )
                self._context.variables[each_name] = self.formulas.variable(template, statement.formula)

    def latents(self, statements: Iterable[tree.Statement], inherited: Mapping[str, Variable]) -> dict[str, Variable]:
        """A model's own latent variables, after those that it inherits. Models that declare one alike share it."""
        found = dict(inherited)
        seen = self._seen | dict.fromkeys(inherited, NOWHERE)
        for statement in statements:
            if isinstance(statement, tree.Declaration) and statement.role == "latent":
                for name, variable in self._declared(statement, seen).items():
                    found[name] = self._latents.setdefault((name, variable.states, variable.ordered), variable)
            elif isinstance(statement, tree.Declaration | tree.Computed):
                with self._doubting([statement]):
                    help = "move the declaration to the top level; only a `latent` one may stand in a model"
                    raise self._reporter.fault(
                        "bad-form", "all models of a file share its variables", statement.span, help
                    )
        return found

    def for_priors(self, statements: Iterable[tree.Statement]) -> dict[str, Variable]:
        """The models' latent variables by name. A region cannot test one that has different states in two models."""
        variants = Counter(name for name, _, _ in self._latents)
        lines = (*block.lines for block in statements if isinstance(block, tree.Prior))
        tests = (*line.region for line in lines if isinstance(line, tree.PriorLine))
        for part in (*descendants(test) for test in tests):
            if isinstance(part, tree.Name) and variants[part.text] > 1:
                message = f"{part.text} has different states in different models"
                self._reporter.add("bad-prior", message, part.span, "give each of these latent variables its own name")
        return {variable.name: variable for variable in self._latents.values()}


def _read_states(states: tree.States, domains: dict[str, Variable], context: Context) -> Variable:
    reporter, members = context.reporter, states.members
    if isinstance(members, tree.Name):
        if members.text in domains:
            return domains[members.text]
        if members.text in context.doubtful:
            raise AbandonedError
        help = choices(members.text, domains, "list the states in braces, or use one of")
        raise reporter.fault("unknown-name", f"`{members.text}` is not a domain", members.span, help)
    if not members.arguments:
        raise reporter.fault(
            "bad-domain", "a variable needs at least one state", members.span, "list them: `{low, high}`"
        )
    entries = [*part for part in each(lambda item: _read_state(item, context), members.arguments)]
    labels = [label for label, _ in entries]
    codes = [code for _, code in entries if code]
    if 0 < len(codes) < len(labels):
        help = "give every state its code, as in `{male = 1, female = 2}`, or none"
        raise reporter.fault("bad-domain", "only some of these states have a code", members.span, help)
    context.need_distinct({}, labels, "the state", "remove or rename one")
    context.need_distinct({}, codes, "the code", "remove or rename one")
    return Variable("", tuple(n.text for n in labels), states.ordered, data_labels=tuple(code.text for code in codes))


def _read_state(argument: tree.Argument, context: Context) -> list[tuple[tree.Name, tree.Name | None]]:
    """Each label with its code in the data."""

    def label(node: tree.Expression) -> tree.Name:
        if argument.key is None and isinstance(node, tree.Name | tree.Number) and node.text.strip():
            return tree.Name(node.text, span=node.span)
        help = f'quote a label that holds symbols: `"{text_of(argument).strip(chr(34)) or "none"}"`'
        raise context.reporter.fault("bad-domain", f"`{text_of(argument)}` is not a state's label", argument.span, help)

    value = argument.value
    if isinstance(value, tree.Chain) and value.operators == ("=",):
        return [(label(value.operands[0]), label(value.operands[1]))]
    if isinstance(value, tree.Indexed):
        return [(name, None) for name in context.expander.names(value)]
    return [(label(value), None)]
