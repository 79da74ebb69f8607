"""What every part of one compilation shares."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from bnlang.compiler.expansion import Expander
from bnlang.diagnostics import Reporter, Span
from bnlang.diagnostics.fixes import suggested
from bnlang.diagnostics.record import AbandonedError
from bnlang.diagnostics.wording import did_you_mean
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.printer import name_text

_MOST_SUGGESTIONS = 50


class Context:
    def __init__(self, file: tree.File, reporter: Reporter) -> None:
        self.reporter = reporter
        self.expander = Expander(reporter)
        self.variables: dict[str, Variable] = {}
        self.doubtful: set[str] = set()
        """Names from declarations that have faults. Using one is not a further fault."""
        self.has_syntax_errors = bool(reporter.diagnostics)
        self._comments, self._statements = file.comments, file.statements
        self._suggestions = 0

    def is_doubtful(self, name: str) -> bool:
        return name in self.doubtful or name.rstrip("0123456789") in self.doubtful

    def variable(self, node: tree.Expression) -> Variable:
        name = self.expander.name(node)
        if variable := self.variables.get(name.text):
            return variable
        if self.is_doubtful(name.text):
            raise AbandonedError
        declaration = f"declare it: `variable {name_text(name.text)} : bool`"
        help = self.suggestion(name.text, self.variables) or declaration
        fixes = suggested(self.reporter.source, name.span, help, name_text)
        message = f"`{name.text}` is not a declared variable"
        raise self.reporter.fault("unknown-variable", message, name.span, help, fixes=fixes)

    def cpd_at(self, offset: int) -> tree.Cpd | None:
        """The written statement that holds this offset, if it is a CPD."""
        statements: Sequence[tree.Statement] = self._statements
        while index := bisect_right(statements, offset, key=lambda statement: statement.span.start):
            found = statements[index - 1]
            if not isinstance(found, tree.Model | tree.Loop):
                return found if isinstance(found, tree.Cpd) and offset < found.span.end else None
            statements = found.body
        return None

    def suggestion(self, word: str, candidates: Iterable[str]) -> str:
        """`did_you_mean` for the first faults only, since each search reads every name."""
        self._suggestions += 1
        return did_you_mean(word, candidates) if self._suggestions <= _MOST_SUGGESTIONS else ""

    def first_use(self, seen: dict[str, Span], name: tree.Name, what: str, help: str = "remove or rename one") -> bool:
        """Note a name, and report it if it was seen before."""
        if name.text in seen:
            message = f"{what} `{name.text}` appears twice"
            related = [(seen[name.text], "first here")] if seen[name.text] != name.span else []
            self.reporter.add("duplicate", message, name.span, help, related=related)
            return False
        seen[name.text] = name.span
        return True

    def need_distinct(self, seen: dict[str, Span], names: Sequence[tree.Name], what: str, help: str) -> None:
        """Report every name that was seen before, and give up if there are any."""
        if sum(self.first_use(seen, name, what, help) for name in names) < len(names):
            raise AbandonedError

    def description(self, statement: tree.Node) -> str:
        """The text of the `##` comments just above a statement."""
        text, start = self.reporter.source.text, statement.span.start
        lines: list[str] = []
        for index in reversed(range(bisect_left(self._comments, start, key=lambda comment: comment.span.start))):
            comment = self._comments[index]
            if comment.trailing or not text[comment.span.end : start].isspace():
                break
            if comment.text.startswith("##"):
                lines.insert(0, comment.text.lstrip("#").strip())
            start = comment.span.start
        return " ".join(filter(None, lines))
