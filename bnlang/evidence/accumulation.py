"""The evidence of the first rows of the data, for more and more rows."""

import numpy as np

from bnlang.diagnostics import Error
from bnlang.diagnostics.progress import tracked
from bnlang.evidence.network_evidence import NetworkEvidence
from bnlang.evidence.study import Cost, Study, restricted
from bnlang.evidence.summary import summarise

_CHECKPOINTS = {Cost.CLOSED_FORM: 60, Cost.MODERATE: 9, Cost.HIGH: 4}
_CHECKPOINTS_OF_LONG_DATA = 24
_MOST_CELLS_HELD = 20_000_000


def accumulation(study: Study, models: list[str]) -> dict[int, dict[str, NetworkEvidence]]:
    """By number of rows, the evidence under the first prior of the variables in which the models differ."""
    prior, variables, rows = study.priors[0], study.contested(models), study.summary.used.rows
    cost, is_long = study.cost(models), rows * len(study.dataset.variables) > _MOST_CELLS_HELD
    count = min(_CHECKPOINTS[cost], _CHECKPOINTS_OF_LONG_DATA) if is_long else _CHECKPOINTS[cost]
    first = max(1, rows // 100) if cost == Cost.HIGH else 1
    sizes = sorted({round(size) for size in np.geomspace(first, rows, count).tolist()} - {rows})
    dataset = study.dataset if is_long else study.dataset.loaded()
    cpds = [*study.part(model, variables).cpds.values() for model in models]
    points = {}
    for size in tracked(sizes, "Adding rows"):
        try:
            summary = summarise(cpds, dataset.head(size))
            # A prior that takes its scale from the data must be the same at every point.
            summary.columns.update(study.summary.columns)
            points[size] = {model: study.rescored(model, variables, prior, summary=summary) for model in models}
        except Error as error:
            if error.diagnostics[0].code != "no-estimate":
                raise
    return points | {rows: {model: restricted(study.evidence[prior][model], variables) for model in models}}
