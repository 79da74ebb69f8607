"""The leaves that rows reach, with their statistics."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnlang.leaves.categorical import Categorical
from bnlang.leaves.leaf import Learnable
from bnlang.leaves.statistics import Statistics, Sums
from bnlang.model.cpd import CPD
from bnlang.model.rule import Site
from bnlang.regions.rows import Array, Floats, Rows, distinct, grid, split_by


class Seen(NamedTuple):
    """The leaves of a site or pool that the data reach."""

    keys: Array
    """A row for each leaf, in sorted order: its slot, then the codes of its `per` variables."""
    cases: Floats
    statistics: Statistics


def key_sizes(site: Site) -> list[int]:
    return [len(site.slots), *(variable.size for variable in site.rule.per)]


def positions_in(keys: Array, site: Site, columns: Sequence[Array]) -> Array:
    """The row of `keys` for each key in the columns. All of them must be there."""
    joined = [np.concatenate([known, wanted]) for known, wanted in zip(keys.T, columns, strict=True)]
    return distinct(joined, key_sizes(site), len(joined[0]))[1][len(keys) :].astype(np.intp)


def by_site(cpd: CPD, rows: Rows) -> Iterator[tuple[Site, Array | slice, Rows, list[Array]]]:
    """Each site that rows reach, with a selection of those rows, the rows, and the columns of their keys."""
    sites, slots = np.zeros((2, rows.size), np.uint8)
    if len(cpd.rules) > 1:
        sites, slots = cpd.site_and_slot.take(cpd.partition.locate(rows), axis=1)
    for index, selection in split_by(sites, len(cpd.sites)):
        site, subset = cpd.sites[index], rows.take(selection)
        yield site, selection, subset, [slots[selection], *(subset[variable.name] for variable in site.rule.per)]


def seen_in(cpd: CPD, site: Site, rows: Rows, key_columns: Sequence[Array]) -> Seen:
    leaf = site.rule.leaf
    examples, leaves = distinct(key_columns, key_sizes(site), rows.size)
    keys = np.array([column[examples] for column in key_columns]).T
    statistics: Statistics
    with np.errstate(all="ignore"):
        if isinstance(leaf, Learnable) and leaf.parameters:
            statistics = leaf.statistics(rows, leaves, len(keys))
        else:
            scores = leaf.log_prob(rows) * rows.cases
            if np.isnan(scores).any():
                raise cpd.undefined()
            statistics = Sums(np.bincount(leaves, scores, len(keys)).astype(np.float64))
    return Seen(keys, np.bincount(leaves, rows.weights, len(keys)).astype(np.float64), statistics)


def is_table(cpd: CPD) -> bool:
    """Whether it has an unknown categorical leaf for each configuration of the parents that it reads."""
    rule = cpd.rules[0]
    return len(cpd.rules) == 1 and isinstance(rule.leaf, Categorical) and rule.per == cpd.reads and not cpd.is_known


def seen_in_table(cpd: CPD, counts: Floats) -> Seen:
    """The counts of a table's family are its statistics as they stand."""
    by_leaf = counts.reshape(-1, cpd.child.size)
    cases = by_leaf.sum(axis=1)
    reached = cases.nonzero()[0]
    parents = grid(cpd.reads, reached)
    keys = np.array([np.zeros(len(reached), np.uint8), *(parents[variable.name] for variable in cpd.reads)]).T
    return Seen(keys, cases[reached], Sums(by_leaf.take(reached, axis=0)))


def nothing_seen(cpd: CPD, site: Site) -> Seen:
    rows = Rows({variable.name: np.zeros(0, variable.dtype) for variable in (*cpd.parents, cpd.child)}, 0)
    return seen_in(cpd, site, rows, [np.zeros(0, np.uint8)] * len(key_sizes(site)))


def merge(parts: Sequence[Seen], site: Site, extra_keys: Array | None = None) -> Seen:
    """The parts added leaf by leaf. Each of the extra keys gets a leaf too, even if it has no cases."""
    if len(parts) == 1 and extra_keys is None:
        return parts[0]
    keys = np.concatenate([part.keys for part in parts] + ([] if extra_keys is None else [extra_keys]))
    examples, leaves = distinct(list(keys.T), key_sizes(site), len(keys))
    cases = np.concatenate([part.cases for part in parts])
    targets = leaves[: len(cases)].astype(np.intp)
    statistics = type(parts[0].statistics).merged([part.statistics for part in parts], targets, len(examples))
    return Seen(keys[examples], np.bincount(targets, cases, len(examples)).astype(np.float64), statistics)
