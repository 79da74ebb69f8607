"""Gathers the statistics of CPDs batch by batch, from the rows in which each has its whole family observed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bnlang.data.dataset import Batch
from bnlang.evidence.column_moments import ColumnMoments, MomentsShare
from bnlang.evidence.seen import Seen, by_site, is_table, merge, nothing_seen, seen_in, seen_in_table
from bnlang.evidence.tallies import tallies
from bnlang.evidence.usable import usable_rows
from bnlang.leaves.leaf import Learnable
from bnlang.leaves.statistics import Cases, Moments
from bnlang.model.cpd import CPD
from bnlang.model.rule import Site
from bnlang.regions.parallel import in_parallel
from bnlang.regions.rows import Rows

_ROWS_WORTH_THREADS = 1 << 16


def _moments_leaf(cpd: CPD) -> Learnable[Moments] | None:
    """The CPD's leaf, if it has just one and the moments of its columns are all that it needs."""
    rule = cpd.rules[0]
    is_single = len(cpd.rules) == 1 and not rule.per and not cpd.is_known
    return rule.leaf if is_single and isinstance(rule.leaf, Learnable) and rule.leaf.reads_moments else None


class Collected(NamedTuple):
    """What one collector hands to another for the same CPDs. It goes by position, as copies of a site are not equal."""

    sites: list[list[Seen]]
    known: list[float]
    moments: MomentsShare


class Collector:
    def __init__(self, cpds: list[CPD], batch_size: int) -> None:
        self._cpds = cpds
        self._parts: dict[Site, list[Seen]] = {site: [] for cpd in cpds if not cpd.is_known for site in cpd.sites}
        self.known = {cpd: 0.0 for cpd in cpds if cpd.is_known}
        leaves = {site: site.rule.leaf for site in self._parts if site.rule.leaf.parameters}
        self._columns = {
            site: leaf.columns for site, leaf in leaves.items() if isinstance(leaf, Learnable) and leaf.columns
        }
        self._moments = ColumnMoments(self._columns.values())
        self._observed = [cpd for cpd in cpds if not any(variable.is_latent for variable in cpd.family)]
        self._tallies = tallies(self._observed, batch_size)
        tallied = {*tally.counts for tally in self._tallies}
        self._direct = [cpd for cpd in self._observed if cpd not in tallied and not _moments_leaf(cpd)]

    def add(self, rows: Rows) -> None:
        """Rows with nothing missing and nothing set by hand."""
        self._moments.add(rows)
        passes: list[Callable[[Rows], None]] = [partial(self._add_to, cpd) for cpd in self._direct]
        passes += [tally.add for tally in self._tallies]
        in_parallel(lambda add: add(rows), passes, rows.size >= _ROWS_WORTH_THREADS)

    def add_irregular(self, batch: Batch) -> None:
        self._moments.add_irregular(batch)
        for cpd in self._observed:
            self._add_to(cpd, batch.rows.take(usable_rows(batch, cpd.family, cpd.child)))

    def _add_to(self, cpd: CPD, rows: Rows) -> None:
        if not rows.size:
            return
        if cpd.is_known:
            scores = cpd.score(rows)
            with np.errstate(over="ignore"):
                self.known[cpd] += float(scores.sum() if rows.weights is None else (scores * rows.weights).sum())
            return
        for site, _, subset, key_columns in by_site(cpd, rows):
            self._add_seen(site, seen_in(cpd, site, subset, key_columns))

    def _add_seen(self, site: Site, seen: Seen) -> None:
        parts = self._parts[site]
        parts.append(seen)
        # Merging once the new parts outweigh the old keeps memory flat and time linear. Kept rows never shrink.
        if sum(len(part.keys) for part in parts[1:]) >= len(parts[0].keys) and not isinstance(seen.statistics, Cases):
            parts[:] = [merge(parts, site)]

    def _spend_tallies(self) -> None:
        for tally in self._tallies:
            for cpd, counts in tally.counts.items():
                if is_table(cpd):
                    self._add_seen(cpd.sites[0], seen_in_table(cpd, counts))
                else:
                    self._add_to(cpd, tally.rows(cpd))

    def hand_over(self) -> Collected:
        """In place of `finish`, for a collector that has seen only a part of the data."""
        self._spend_tallies()
        return Collected(list(self._parts.values()), list(self.known.values()), self._moments.share())

    def absorb(self, other: Collected) -> None:
        for site, parts in zip(self._parts, other.sites, strict=True):
            for seen in parts:
                self._add_seen(site, seen)
        for cpd, score in zip(self.known, other.known, strict=True):
            self.known[cpd] += score
        self._moments.absorb(other.moments)

    def finish(self, cases: int) -> tuple[dict[Site, Seen], dict[Site, Moments]]:
        """For each site of a CPD with unknowns: the leaves seen, and the moments that its prior needs."""
        self._spend_tallies()
        for cpd in self._observed:
            if (leaf := _moments_leaf(cpd)) and (moments := self._moments.of_regular_rows(leaf.columns)).cases[0]:
                seen = Seen(np.zeros((1, 1), np.uint8), moments.cases, leaf.statistics_from(moments))
                self._parts[cpd.sites[0]].append(seen)
        sites, columns = {}, {}
        for cpd in self._cpds:
            for site in () if cpd.is_known else cpd.sites:
                sites[site] = merge(self._parts[site], site) if self._parts[site] else nothing_seen(cpd, site)
                if site in self._columns:
                    columns[site] = self._moments.for_priors(self._columns[site], cases)
                    if not np.isfinite(columns[site].scatter).all():
                        raise cpd.undefined()
        return sites, columns
