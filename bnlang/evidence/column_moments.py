"""The means and scatter of the columns that Gaussian and logit leaves read."""

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from bnlang.data.dataset import Batch
from bnlang.evidence.packing import packed
from bnlang.evidence.usable import usable_rows
from bnlang.leaves.statistics import Moments
from bnlang.regions.formulas import Formula, Value, variables_of
from bnlang.regions.rows import Rows

Columns = tuple[Formula, ...]

_MOST_JOINT_COLUMNS = 256
_NEUTRAL_ROWS = 2520
"""Divisible by every number of states up to 10."""


class _Joint:
    """Several sets of columns, with each product that they share summed once."""

    def __init__(self, sets: Sequence[Columns]) -> None:
        position: dict[Formula, int] = {}
        self.places = {each: [position.setdefault(formula, len(position)) for formula in each] for each in sets}
        self._formulas = list(position)
        places = (sorted(set(each)) for each in self.places.values())
        self._pairs = list({pair: None for each in places for pair in combinations_with_replacement(each, 2)})
        self.total = Moments.of(self._formulas, Rows({}, 0))

    def add(self, rows: Rows) -> None:
        self.absorb(Moments.of(self._formulas, rows, pairs=self._pairs))

    def absorb(self, moments: Moments) -> None:
        self.total = Moments.pooled([self.total, moments]) if self.total.cases[0] else moments


def _is_hidden(formula: Formula) -> bool:
    return any(variable.is_latent for variable in formula.reads())


class MomentsShare(NamedTuple):
    """By position, since a formula that has been to another process no longer equals its original."""

    regular: list[Moments]
    irregular: list[list[Moments]]


class ColumnMoments:
    def __init__(self, sets: Iterable[Columns]) -> None:
        observed: dict[Columns, Columns] = {}
        for each in sets:
            if not any(map(_is_hidden, each)):
                observed[each] = each
                continue
            reals = [Value(variable) for variable in variables_of(each) if variable.is_real]
            observed.update({(formula,): (formula,) for formula in (*each, *reals) if not _is_hidden(formula)})
        self._joints = [_Joint(group) for group in packed(observed, lambda _: 1, _MOST_JOINT_COLUMNS)]
        self._joint_of = {each: joint for joint in self._joints for each in joint.places}
        self._formulas = list({formula: None for each in self._joint_of for formula in each})
        self._irregular: dict[Formula, list[Moments]] = {}

    def add(self, rows: Rows) -> None:
        with np.errstate(all="ignore"):
            for joint in self._joints:
                joint.add(rows)

    def add_irregular(self, batch: Batch) -> None:
        """Rows that some CPD cannot use. They count for each column that they have."""
        for formula in self._formulas:
            kept = batch.rows.take(usable_rows(batch, variables_of([formula])))
            with np.errstate(all="ignore"):
                self._irregular.setdefault(formula, []).append(Moments.of([formula], kept))

    def share(self) -> MomentsShare:
        irregular = [self._irregular.get(formula, []) for formula in self._formulas]
        return MomentsShare([joint.total for joint in self._joints], irregular)

    def absorb(self, share: MomentsShare) -> None:
        with np.errstate(all="ignore"):
            for joint, moments in zip(self._joints, share.regular, strict=True):
                joint.absorb(moments)
        for formula, parts in zip(self._formulas, share.irregular, strict=True):
            if parts:
                self._irregular.setdefault(formula, []).extend(parts)

    def of_regular_rows(self, columns: Columns) -> Moments:
        joint = self._joint_of[columns]
        return joint.total.columns(joint.places[columns])

    def for_priors(self, columns: Columns, cases: int) -> Moments:
        """Each column's mean and variance over the rows that have it, which is the same for every model."""
        if columns in self._joint_of and not self._irregular:
            return self.of_regular_rows(columns)
        means, variances = np.array([self._one(formula, columns) for formula in columns]).T
        return Moments(np.array([float(cases)]), means[None], np.diag(variances * max(1, cases - 1))[None])

    def _one(self, formula: Formula, among: Columns) -> tuple[float, float]:
        if _is_hidden(formula):
            return self._neutral(formula)
        among = among if among in self._joint_of else (formula,)
        regular = self.of_regular_rows(among).columns([among.index(formula)])
        total = Moments.pooled([regular, *self._irregular.get(formula, ())])
        return (total.mean[0, 0], total.variance[0, 0]) if total.cases[0] else (0.0, 1.0)

    def _neutral(self, formula: Formula) -> tuple[float, float]:
        """The data say nothing of a latent variable, so its states count equally, and a real one is standard."""
        generator = np.random.default_rng(0)
        columns = {}
        for variable in variables_of([formula]):
            steps = generator.permutation(_NEUTRAL_ROWS)
            if variable.is_real:
                mean, variance = (0.0, 1.0) if variable.is_latent else self._one(Value(variable), ())
                columns[variable.name] = mean + (steps - steps.mean()) / steps.std() * variance**0.5
            else:
                columns[variable.name] = (steps % variable.size).astype(variable.dtype)
        values = formula.numbers(Rows(columns, _NEUTRAL_ROWS))
        return float(values.mean()), float(values.var())
