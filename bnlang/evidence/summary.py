"""One pass over the data that gathers what the CPDs of some networks need."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bnlang.data.dataset import Batch, Dataset
from bnlang.diagnostics import Diagnostic, Error
from bnlang.evidence.collector import Collected, Collector
from bnlang.evidence.incomplete.kept_rows import KeptRows, RowKeeper
from bnlang.evidence.seen import Seen
from bnlang.leaves.statistics import Moments
from bnlang.model.cpd import CPD
from bnlang.model.network import Network
from bnlang.model.rule import Site
from bnlang.regions.rows import Array
from bnlang.regions.variable import Variable


@dataclass(frozen=True)
class DataUsed:
    name: str
    rows: int
    cases: int
    """The sum of the counts, or the number of rows."""
    left_out: dict[str, int]
    """How many rows or lines were passed over, by reason."""
    is_counted: bool = False
    """Whether the rows carry counts, and so have no order."""
    missing: dict[str, int] = field(default_factory=dict)
    """For each variable, the number of cases in which it is missing."""
    intervened: dict[str, int] = field(default_factory=dict)
    """For each variable, the number of cases in which it was set by hand."""
    notes: tuple[str, ...] = ()


@dataclass
class Summary:
    """Statistics come from the rows in which a CPD's family is observed. The other rows are kept."""

    dataset: Dataset
    used: DataUsed
    sites: dict[Site, Seen]
    """For the CPDs that have unknowns. A known leaf's statistic is its log likelihood."""
    columns: dict[Site, Moments]
    known: dict[CPD, float]
    """The log likelihood of each CPD that has no unknowns."""
    kept: KeptRows | None
    _results: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def remembered[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """A result from these data that several models or priors may need."""
        if key not in self._results:
            self._results[key] = compute()
        result: T = self._results[key]
        return result

    def is_incomplete_for(self, network: Network) -> bool:
        """Whether the network's evidence has missing or latent values to sum out, which may take a while."""
        return bool(self.used.missing) or any(variable.is_latent for variable in network.variables.values())


def summarise(cpds: Iterable[CPD], dataset: Dataset) -> Summary:
    distinct = list(dict.fromkeys(cpds))
    gatherer = _Gatherer(distinct, dataset.variables)
    if dataset.spread and (spread := dataset.spread(partial(_gather_part, distinct, dataset.variables))):
        parts, gatherer.notes = spread
        for part in parts:
            gatherer.absorb(part)
    else:
        for batch in dataset.batches():
            gatherer.add(batch)
    return gatherer.finish(dataset)


class _Part(NamedTuple):
    """What was gathered from some of the rows, perhaps in another process."""

    used: DataUsed
    collected: Collected | None
    kept: KeptRows | None


def _gather_part(cpds: list[CPD], variables: Sequence[Variable], batches: Iterable[Batch]) -> _Part:
    gatherer = _Gatherer(cpds, variables)
    for batch in batches:
        gatherer.add(batch)
    return gatherer.hand_over()


class _Gatherer:
    def __init__(self, cpds: list[CPD], variables: Sequence[Variable]) -> None:
        self._cpds, self._variables = cpds, variables
        self._has_latents = any(cpd.child.is_latent for cpd in cpds)
        self._collector: Collector | None = None
        self._keeper = RowKeeper(variables)
        self._rows = self._cases = 0
        self._is_counted = False
        self.notes: tuple[str, ...] = ()
        self._left_out, self._missing, self._intervened = Counter[str](), Counter[str](), Counter[str]()

    def add(self, batch: Batch) -> None:
        rows, weights, first = batch.rows, batch.rows.weights, self._rows
        self._rows += rows.size
        self._cases += rows.size if weights is None else int(weights.sum())
        self._is_counted = weights is not None
        self._left_out.update(batch.left_out)
        self.notes += batch.notes
        self._collector = collector = self._collector or Collector(self._cpds, rows.size)
        if not (batch.gaps or batch.intervened or self._has_latents) and (weights is None or weights.all()):
            collector.add(rows)
            return
        missing = {v.name: v.is_missing(rows[v.name]) for v in self._variables if v.name in batch.gaps}
        for totals, masks in ((self._missing, missing), (self._intervened, batch.intervened)):
            totals.update({name: int(rows.cases[mask].sum()) for name, mask in masks.items()})
        none, happened = np.zeros(rows.size, bool), rows.cases > 0
        has_gap = np.any([none, *missing.values()], axis=0)
        is_irregular = np.any([has_gap, *batch.intervened.values()], axis=0)
        collector.add(rows.take(np.flatnonzero(happened & ~is_irregular)))
        if len(chosen := np.flatnonzero(happened & is_irregular)):
            collector.add_irregular(replace(batch, rows=rows.take(chosen), intervened=_taken(batch.intervened, chosen)))
        if len(chosen := np.flatnonzero(happened & (has_gap | self._has_latents))):
            self._keeper.add(rows.take(chosen), _taken(batch.intervened, chosen), first + chosen)

    def hand_over(self) -> _Part:
        return _Part(self._used(""), self._collector.hand_over() if self._collector else None, self._keeper.finish())

    def absorb(self, part: _Part) -> None:
        """Parts must come in the order of their rows."""
        used, collected, kept = part
        if collected:
            self._collector = self._collector or Collector(self._cpds, 0)
            self._collector.absorb(collected)
        if kept:
            self._keeper.add(kept.rows, kept.intervened, self._rows + kept.indices)
        self._rows += used.rows
        self._cases += used.cases
        self._is_counted |= used.is_counted
        self.notes += used.notes
        self._left_out.update(used.left_out)
        self._missing.update(used.missing)
        self._intervened.update(used.intervened)

    def _used(self, name: str) -> DataUsed:
        left_out, missing, intervened = dict(+self._left_out), dict(+self._missing), dict(+self._intervened)
        return DataUsed(name, self._rows, self._cases, left_out, self._is_counted, missing, intervened, self.notes)

    def finish(self, dataset: Dataset) -> Summary:
        name, used = dataset.name, self._used(dataset.name)
        if self._collector is None or not self._cases:
            help = (
                "no row passes `where`"
                if any("where" in reason for reason in used.left_out)
                else "add rows below the header"
            )
            raise Error(Diagnostic("no-data", f"there are no cases in {name}", help="; ".join([help, *self.notes])))
        return Summary(
            dataset, used, *self._collector.finish(self._cases), self._collector.known, self._keeper.finish()
        )


def _taken(masks: Mapping[str, Array], chosen: Array) -> dict[str, Array]:
    return {name: mask[chosen] for name, mask in masks.items()}
