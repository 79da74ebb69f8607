"""Finds the first row that a network rules out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnlang.data.dataset import Batch, Dataset, RowPlace
from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.wording import listing
from bnlang.evidence.incomplete.kept_rows import KeptRows
from bnlang.evidence.incomplete.units import find_units
from bnlang.evidence.usable import usable_rows
from bnlang.leaves.categorical import Categorical
from bnlang.leaves.leaf import Learnable
from bnlang.leaves.linear import Linear
from bnlang.leaves.normal import Normal
from bnlang.leaves.shares import Shares
from bnlang.model.cpd import CPD
from bnlang.model.network import Network


class Impossible(NamedTuple):
    row: RowPlace
    variable: str
    value: str

    def __str__(self) -> str:
        return f"{self.variable} = {self.value} in {self.row}"


def first_impossible_row(network: Network, dataset: Dataset) -> Impossible | None:
    """The first row to which the network gives probability 0 whatever its unknowns."""
    typical = network.with_cpds({name: _typical(cpd) for name, cpd in network.cpds.items()})
    for batch in dataset.batches():
        rows = batch.rows
        found = [(row, cpd.child) for cpd in typical.cpds.values() if (row := _first_ruled_out(cpd, batch)) is not None]
        first, child = min(found, key=lambda each: each[0]) if found else (rows.size, None)
        if (earlier := _first_incomplete(typical, batch.first(first))) is not None:
            observed = [v for v in dataset.variables if not v.is_missing(rows[v.name])[earlier]]
            return Impossible(
                batch.locate(earlier),
                listing((v.name for v in observed), most=6),
                listing((v.text_of(rows[v.name][earlier]) for v in observed), most=6),
            )
        if child:
            return Impossible(batch.locate(first), child.name, child.text_of(rows[child.name][first]))
    return None


def _typical(cpd: CPD) -> CPD:
    """A known CPD that rules out the same rows."""
    leaves = (site.rule.leaf for site in cpd.sites)
    typical = {leaf: leaf.typical() if isinstance(leaf, Learnable) and leaf.parameters else leaf for leaf in leaves}
    child = cpd.child
    lenient = (
        Normal(child, Linear(()), 1e150)
        if child.is_real
        else Categorical(child, Shares(child.states, (1 / child.size,) * child.size))
    )
    return replace(cpd, rules=tuple(replace(rule, leaf=typical[rule.leaf] or lenient) for rule in cpd.rules))


def _first_ruled_out(cpd: CPD, batch: Batch) -> int | None:
    usable = usable_rows(batch, cpd.family, cpd.child)
    ruled_out = usable[np.isneginf(cpd.score(batch.rows.take(usable)))] if len(usable) else usable
    return int(ruled_out[0]) if len(ruled_out) else None


def _first_incomplete(known: Network, batch: Batch) -> int | None:
    """The first row that every completion of its missing and latent values leaves impossible."""
    has_open_values = batch.gaps or any(variable.is_latent for variable in known.variables.values())
    happened = np.flatnonzero(batch.rows.cases)
    if not has_open_values or not len(happened):
        return None
    intervened = {name: flags[happened] for name, flags in batch.intervened.items()}
    try:
        units = find_units(known, KeptRows(batch.rows.take(happened), intervened, happened))
    except Error:
        # With too many completions to list, the row goes unnamed.
        return None
    if units is None:
        return None
    logs = np.zeros(units.sizes.sum())
    for touches in units.fixed:
        logs[touches.items] += touches.cpd.score(touches.rows)
    ruled_out = units.row_indices[np.isneginf(np.maximum.reduceat(logs, units.first_item))]
    return int(ruled_out.min()) if len(ruled_out) else None


def impossible_data(model: str, where: Impossible | None) -> Diagnostic:
    message = f"model {model} gives the data probability 0" + (f": it rules out {where}" if where else "")
    help = "correct the row, or give that case a probability above 0"
    return Diagnostic("impossible-evidence", message, where and where.row.file, where and where.row.place, help)
