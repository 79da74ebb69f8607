"""Finds the variable or state that a name means in one place, or says what was probably meant."""

from collections.abc import Iterable

from bnlang.compiler.context import Context
from bnlang.diagnostics.fixes import Fix, inserting, replacing, suggested
from bnlang.diagnostics.record import AbandonedError
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.printer import label_text, name_text, text_of

_CATCH_ALLS = ("else", "default", "_", "other", "otherwise")
_MOST_FIXES = 3


class Lookup:
    def __init__(self, context: Context, allowed: Iterable[Variable], owner: str) -> None:
        self.context = context
        self.reporter = context.reporter
        self.parents = {variable.name: variable for variable in allowed}
        self.strangers: set[str] | None = set()
        """The variables already reported as no parents; None to report none."""
        self._owner = owner

    def is_variable(self, node: tree.Expression) -> bool:
        return isinstance(node, tree.Indexed) or (isinstance(node, tree.Name) and node.text in self.context.variables)

    def expand(self, node: tree.Expression) -> list[tree.Expression]:
        return self.context.expander.copies(node)

    def parent(self, node: tree.Expression) -> Variable:
        if isinstance(node, tree.Name):
            if node.text in self.parents:
                return self.parents[node.text]
            if node.text not in self.context.variables:
                self._refuse_state_or_catch_all(node)
        variable = self.context.variable(node)
        if variable.name in self.parents:
            return variable
        if self.strangers is None or variable.name in self.strangers:
            raise AbandonedError
        self.strangers.add(variable.name)
        if variable.name == self._owner:
            help = "only entry rules, which end in one probability such as `-> 0.3`, may test the child"
            raise self.reporter.fault("not-a-parent", f"{variable.name} cannot depend on itself", node.span, help)
        listed = [name for name in self.parents if name != self._owner][:8]
        help = f"add it to the head: `{self._owner} | {', '.join([*listed, variable.name])}`"
        message = f"{variable.name} is not a parent of {self._owner}"
        raise self.reporter.fault("not-a-parent", message, node.span, help, fixes=self._added_to_head(node))

    def _refuse_state_or_catch_all(self, name: tree.Name) -> None:
        if owners := [parent.name for parent in self.parents.values() if name.text in parent.codes]:
            tests = [f"{name_text(owner)} = {text_of(name)}" for owner in owners[:_MOST_FIXES]]
            message = f"`{name.text}` is a state, not a variable"
            fixes = [replacing(name.span, test) for test in tests]
            raise self.reporter.fault("unknown-variable", message, name.span, f"write `{tests[0]}`", fixes=fixes)
        if name.text.casefold() in _CATCH_ALLS:
            message = f"`{name.text}` is not a declared variable"
            help, fixes = "write `otherwise` for the other cases", [replacing(name.span, "otherwise")]
            raise self.reporter.fault("unknown-variable", message, name.span, help, fixes=fixes)

    def _added_to_head(self, node: tree.Expression) -> list[Fix]:
        cpd = self.context.cpd_at(node.span.start)
        # A table would need another cell in every row.
        if cpd is None or (isinstance(cpd.form, tree.Block) and cpd.form.kind == "table"):
            return []
        written = self.reporter.source.text[node.span.start : node.span.end]
        return [inserting(f"Add `{written}` to the parents", cpd.head.end, (", " if cpd.parents else " | ") + written)]

    def state(self, variable: Variable, node: tree.Expression) -> int:
        if variable.is_real:
            help = f"compare it with a number in `rules`, as in `{variable.name} < 65`"
            raise self.reporter.fault("bad-condition", f"{variable.name} is real, so it has no states", node.span, help)
        if isinstance(node, tree.Indexed):
            node = self.context.expander.name(node)
        label = node.text if isinstance(node, tree.Name | tree.Number) else text_of(node)
        code = variable.codes.get(label)
        if code is None and isinstance(node, tree.Number):
            code = variable.code_of(float(label))
        if code is None:
            message, help = variable.unknown_state(label)
            fixes = suggested(self.reporter.source, node.span, help, label_text)
            raise self.reporter.fault("unknown-state", message, node.span, help, fixes=fixes)
        return code
