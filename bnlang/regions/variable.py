"""A variable and its states."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnlang.diagnostics.wording import choices
from bnlang.syntax.names import label_number

SWITCHES = (("false", "true"), ("0", "1"), ("no", "yes"), ("absent", "present"), ("off", "on"))


@dataclass(frozen=True, eq=False)
class Variable:
    """A real variable has no states. In arrays, a state is coded by its position in `states`.

    A missing value is coded by the number of states, or as NaN.
    """

    name: str
    states: tuple[str, ...] = ()
    ordered: bool = False
    is_input: bool = False
    is_latent: bool = False
    description: str = ""
    data_labels: tuple[str, ...] = ()
    """How data files write each state, where the declaration says."""

    @property
    def is_real(self) -> bool:
        return not self.states

    @cached_property
    def size(self) -> int:
        return len(self.states)

    @cached_property
    def codes(self) -> dict[str, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype(np.float64) if self.is_real else np.min_scalar_type(self.size)

    @cached_property
    def on(self) -> int | None:
        """The code of the "on" state, if this is a switch."""
        folded = tuple(state.casefold() for state in self.states)
        return 1 if folded in SWITCHES else 0 if folded[::-1] in SWITCHES else None

    @cached_property
    def numbers(self) -> tuple[float, ...] | None:
        """The value of each state in arithmetic, for a switch or numeric labels."""
        if self.on is not None:
            return (0.0, 1.0) if self.on else (1.0, 0.0)
        numbers = tuple(number for state in self.states if (number := label_number(state)) is not None)
        return numbers if len(numbers) == self.size > 0 else None

    @cached_property
    def ranks(self) -> tuple[float, ...] | None:
        """Values that put the states in order, if they have one."""
        return tuple(map(float, range(self.size))) if self.ordered else self.numbers

    def is_missing(self, column: NDArray[Any]) -> NDArray[Any]:
        missing: NDArray[Any] = np.isnan(column) if self.is_real else column == self.size
        return missing

    def code_of(self, value: object) -> int | None:
        """The code of a state that a program names: by its label, by a bool, or by the number that it spells."""
        if isinstance(value, bool | np.bool_):
            return None if self.on is None else self.on if value else 1 - self.on
        if isinstance(value, float | np.floating):
            matches = [code for code, state in enumerate(self.states) if label_number(state) == value]
            return matches[0] if len(matches) == 1 else None
        return self.codes.get(str(value))

    def text_of(self, encoded: float) -> str:
        """A cell of its column, as messages show it."""
        return f"{encoded:.12g}" if self.is_real else self.states[int(encoded)]

    def unknown_state(self, label: str) -> tuple[str, str]:
        """The message and help for a label that is not a state."""
        return f"`{label}` is not a state of {self.name}", choices(label, self.states, "its states are")
