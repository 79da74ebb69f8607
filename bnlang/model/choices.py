"""The parent sets that a variable may have in a family of models."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations, product
from typing import NamedTuple

from bnlang.model.cpd import CPD
from bnlang.regions.variable import Variable

Parents = tuple[Variable, ...]


class Options(NamedTuple):
    """`at most k of (...)`. For `any of`, k is their number."""

    variables: Parents
    most: int


@dataclass(frozen=True, eq=False)
class ParentChoices:
    fixed: Parents
    groups: tuple[Options, ...]
    cpd_with: Callable[[Parents], CPD]
    """The CPD with no form written, for one set of parents."""

    @property
    def candidates(self) -> Parents:
        return tuple(*group.variables for group in self.groups)

    @property
    def count(self) -> int:
        return math.prod(sum(math.comb(len(each), size) for size in range(most + 1)) for each, most in self.groups)

    def parent_sets(self) -> Iterator[Parents]:
        """The first is the fixed parents alone."""
        picks = ([*combinations(each, size) for size in range(most + 1)] for each, most in self.groups)
        return (tuple(chain(self.fixed, *chosen)) for chosen in product(*picks))
