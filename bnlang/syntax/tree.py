"""The syntax tree. Nodes are frozen, and equal when they read the same wherever they stand."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, dataclass_transform

from bnlang.diagnostics import NOWHERE, Span


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def node[T](cls: type[T]) -> type[T]:
    return dataclass(frozen=True)(cls)


@node
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@node
class Broken(Node):
    """A statement with a syntax error. `words` are its names and keywords."""

    words: tuple[str, ...]


# Expressions


@node
class Name(Node):
    text: str
    quoted: bool = False


@node
class Number(Node):
    """Kept as text, because `01` is also a label."""

    text: str


@node
class Unknown(Node):
    name: str | None = None


@node
class Wildcard(Node):
    pass


@node
class Indexed(Node):
    """`Fault[7]`, or with `last` the range `Fault[1..30]`."""

    stem: Name
    first: Expression
    last: Expression | None


@node
class Argument(Node):
    key: Expression | None
    value: Expression


@node
class Call(Node):
    function: str
    arguments: tuple[Argument, ...]


@node
class Braces(Node):
    """A set `{a, b}` or a map `{a: 1, b: 2}`."""

    arguments: tuple[Argument, ...]


@node
class Vector(Node):
    items: tuple[Expression, ...]


@node
class Group(Node):
    inner: Expression


@node
class Prefix(Node):
    operator: Literal["not", "-"]
    operand: Expression


@node
class Chain(Node):
    """Operands joined by operators of one precedence: `a + b - c`, `a or b or c`, `1 < x <= 2`."""

    operands: tuple[Expression, ...]
    operators: tuple[str, ...]


@node
class Membership(Node):
    subject: Expression
    members: Braces
    negated: bool = False


@node
class IsMissing(Node):
    subject: Expression
    negated: bool


@node
class Worth(Node):
    mean: Expression
    cases: Expression


type Reference = Name | Indexed
type Expression = (
    Reference
    | Number
    | Unknown
    | Wildcard
    | Call
    | Braces
    | Vector
    | Group
    | Prefix
    | Chain
    | Membership
    | IsMissing
    | Worth
)


# Forms


@node
class Outcome(Node):
    leaf: Expression
    per: tuple[Reference, ...] = ()
    name: Reference | None = None


@node
class Line(Node):
    """A table row, rule or tree branch. An empty guard is `otherwise`."""

    guard: tuple[Expression, ...]
    result: Outcome | Block


type BlockKind = Literal["table", "tree", "rules", "rules first", "level"]


@node
class Block(Node):
    kind: BlockKind
    lines: tuple[Line | Broken, ...]
    name: Reference | None = None


# Statements


@node
class States(Node):
    members: Braces | Name
    ordered: bool = False


@node
class Domain(Node):
    name: Name
    states: States


@node
class Declaration(Node):
    role: str
    names: tuple[Reference, ...]
    states: States


@node
class Computed(Node):
    role: str
    name: Reference
    formula: Expression


@node
class Child(Node):
    name: Reference
    state: Expression | None = None


@node
class Choice(Node):
    """`any of (...)`, or with `most`, `at most k of (...)`."""

    most: Number | None
    options: tuple[Reference, ...]


@node
class Cpd(Node):
    children: tuple[Child, ...]
    parents: tuple[Reference | Choice, ...] = ()
    form: Outcome | Block | None = None

    @property
    def head(self) -> Span:
        return Span(self.span.start, (self.parents or self.children)[-1].span.end)


@node
class Loop(Node):
    index: Name
    first: Expression
    last: Expression
    body: tuple[Statement, ...]


@node
class Model(Node):
    name: Name
    base: Name | None
    body: tuple[Statement, ...]


@node
class PriorLine(Node):
    targets: tuple[Reference, ...]
    region: tuple[Expression, ...]
    distribution: Expression


@node
class Prior(Node):
    name: Name | None
    lines: tuple[PriorLine | Broken, ...]


@node
class CountRow(Node):
    cells: tuple[Expression, ...]
    count: Expression


@node
class Counts(Node):
    names: tuple[Reference, ...]
    rows: tuple[CountRow | Broken, ...]


@node
class Data(Node):
    path: Name
    options: tuple[Argument, ...]


type Statement = Domain | Declaration | Computed | Cpd | Loop | Model | Prior | Counts | Data | Broken


class Comment(NamedTuple):
    text: str
    span: Span
    trailing: bool
    """Whether code stands before it on its line."""


@node
class File(Node):
    statements: tuple[Statement, ...]
    comments: tuple[Comment, ...] = field(default=(), compare=False)
    blank_lines: tuple[int, ...] = field(default=(), compare=False)
    """The offset of each empty line."""
