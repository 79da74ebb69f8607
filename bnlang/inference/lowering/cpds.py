"""Lowers each CPD, given which variables have values: whole where it is small, and else by its structure."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np

from bnlang.inference.limits import CostError, InexactError
from bnlang.inference.lowering.formulas import Formulas
from bnlang.inference.lowering.leaves import LOWERINGS, whole
from bnlang.inference.lowering.lines import Lines, line_of
from bnlang.inference.lowering.partitions import Outcomes, lower_partition
from bnlang.inference.lowering.pieces import Factor, Factors, Piece
from bnlang.leaves.categorical import Categorical, Table
from bnlang.leaves.leaf import Leaf
from bnlang.model.cpd import CPD
from bnlang.regions.rows import Floats, Rows, grid, grid_size
from bnlang.regions.variable import Variable

_CELLS_A_RULE = 16
"""Rules that come this close to listing every case are as well off in a table."""


def whole_piece(cpd: CPD) -> Piece:
    leaf = cpd.rules[0].leaf
    if len(cpd.rules) == 1 and isinstance(leaf, Table):
        return Piece.of_table((*leaf.by, cpd.child), leaf.probabilities)
    if len(cpd.rules) == 1 and isinstance(leaf, Categorical) and cpd.is_known:
        return Piece.of_table((cpd.child,), leaf.shares.known)
    return Piece(cpd.family, cpd.score)


def check_exact(cpd: CPD, known: Collection[str]) -> None:
    """Raise `InexactError` unless the CPD is linear Gaussian in the real parents that have no value."""
    hidden = [parent for parent in cpd.reads if parent.is_real and parent.name not in known]
    for parent in hidden:
        if not cpd.child.is_real or parent in cpd.partition.tested:
            raise InexactError(cpd.child.name, parent.name)
    if hidden or (cpd.child.is_real and cpd.child.name not in known):
        for site in cpd.sites:
            line_of(site.rule.leaf, hidden)


class Lowering(Factors):
    def __init__(self, known: Collection[str], is_second_try: bool = False, explained: Rows | None = None) -> None:
        super().__init__(known, is_second_try, explained)
        self.lines: list[Lines] = []
        self._formulas = Formulas(self)

    def add(self, cpd: CPD, piece: Piece) -> None:
        """Add a CPD that has passed `check_exact`. The piece is the whole of it, with any table already made."""
        if piece.written is not None:
            self.factors.append(piece)
            return None
        hidden = self.hidden(piece.variables)
        is_small = grid_size(hidden) <= max(self.small, _CELLS_A_RULE * len(cpd.rules) * max(1, cpd.child.size))
        if not cpd.child.is_real:
            return self.factors.append(piece) if is_small else self._add_discrete(cpd)
        if is_small and not any(each.is_real for each in hidden) and not any(r.leaf.is_point_mass for r in cpd.rules):
            return self.factors.append(piece)
        return self._add_real(cpd)

    def _add_real(self, cpd: CPD) -> None:
        reals = {parent for parent in self.hidden(cpd.reads) if parent.is_real}
        leaves = {leaf: index for index, leaf in enumerate(dict.fromkeys(rule.leaf for rule in cpd.rules))}
        lines = [line_of(leaf, reals) for leaf in leaves]
        lines = [line._replace(offset=self._formulas.narrow(line.offset, is_smooth=line.sd > 0)) for line in lines]
        of_rule, partition = np.array([leaves[rule.leaf] for rule in cpd.rules]), cpd.partition
        if grid_size(self.hidden(partition.tested)) <= len(leaves):
            self.lines.append(Lines(cpd, lines, lambda rows: of_rule.take(partition.locate(rows)), partition.tested))
        else:
            selector = self.helper(len(leaves))
            lower_partition(partition, Outcomes(of_rule.tolist(), selector), self._formulas)
            self.lines.append(Lines(cpd, lines, lambda rows: rows[selector.name], (selector,)))

    def _add_discrete(self, cpd: CPD) -> None:
        if len(cpd.rules) == 1:
            return self.factors.extend(_checked(piece, cpd) for piece in self._leaf_pieces(cpd.rules[0].leaf))
        states = grid([cpd.child])
        fixed = {site.rule.leaf: site.rule.leaf.log_prob(states) for site in cpd.sites if not site.rule.leaf.inputs}
        outcomes: dict[Hashable, tuple[int, Leaf]] = {}
        of_rule = [
            outcomes.setdefault(fixed[leaf].tobytes() if leaf in fixed else leaf, (len(outcomes), leaf))[0]
            for leaf in (rule.leaf for rule in cpd.rules)
        ]
        logs = np.array([fixed.get(leaf, np.zeros(states.size)) for _, leaf in outcomes.values()])
        varying = [(outcome, leaf) for outcome, leaf in outcomes.values() if leaf not in fixed]
        if not varying:
            return lower_partition(cpd.partition, Outcomes(of_rule, cpd.child, logs), self._formulas)
        selector = self.helper(len(outcomes))
        lower_partition(cpd.partition, Outcomes(of_rule, selector), self._formulas)
        self.factors.append(Piece((selector, cpd.child), lambda rows: logs[rows[selector.name], rows[cpd.child.name]]))
        for outcome, leaf in varying:
            self.factors.extend(_only_if(selector, outcome, piece) for piece in self._leaf_pieces(leaf))
        return None

    def _leaf_pieces(self, leaf: Leaf) -> list[Factor]:
        if type(leaf) not in LOWERINGS or self.is_small((*leaf.inputs, leaf.child)):
            return [whole(leaf)]
        return LOWERINGS[type(leaf)](leaf, self._formulas)


def _checked(piece: Factor, cpd: CPD) -> Factor:
    if not isinstance(piece, Piece):
        return piece

    def score(rows: Rows) -> Floats:
        if np.isnan(logs := piece.score(rows)).any():
            raise cpd.undefined()
        return logs

    return replace(piece, score=score)


def _only_if(selector: Variable, outcome: int, piece: Factor) -> Piece:
    if not isinstance(piece, Piece):
        raise CostError("a leaf inside rules has too many unobserved parents with different numbers")

    def score(rows: Rows) -> Floats:
        # A leaf may be undefined on cases that its region rules out.
        return np.where(rows[selector.name] == outcome, np.fmax(piece.score(rows), -np.inf), 0.0)

    return Piece((selector, *piece.variables), score)
