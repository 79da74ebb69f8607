"""How the variables that data formulas use get their values from a table."""

from typing import NamedTuple

from bnlang.regions.formulas import Formula
from bnlang.regions.variable import Variable


class Column(NamedTuple):
    """The column of this name, read as the variable's states or as numbers."""

    name: str


class Matches(NamedTuple):
    """A switch: whether the cell is one of the `accepted` states of `labels`. Other text is off, unless strict."""

    name: str
    labels: Variable
    accepted: frozenset[int]
    is_strict: bool = False


class HasLabel(NamedTuple):
    """A switch: whether the cell of a column with no declared states is one of these labels."""

    name: str
    labels: tuple[str, ...]


class Equals(NamedTuple):
    """A switch for `name = word`. The word is `variable` if there is one, or else a column, or else a label."""

    name: str
    word: str
    variable: Variable | None


class Day(NamedTuple):
    """The dates in the column of this name, as days since 1970."""

    name: str


class Blank(NamedTuple):
    """A switch: whether the cell of this column is missing."""

    name: str


class Unobserved(NamedTuple):
    """A switch: whether a variable's value is missing."""

    variable: Variable


class Computed(NamedTuple):
    """The value of a formula, which for a discrete variable is a state's code."""

    formula: Formula
    if_missing: int | None = None


type Recipe = Column | Matches | HasLabel | Equals | Day | Blank | Unobserved | Computed
