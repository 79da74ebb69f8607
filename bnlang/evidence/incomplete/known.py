"""A network with no unknowns can sum out units of any size, by exact inference."""

import numpy as np

from bnlang.model.network import Network
from bnlang.regions.rows import Rows
lazy from bnlang.inference.likelihood import log_likelihoods


def by_inference(network: Network, rows: Rows) -> float:
    """The log likelihood of the rows, less that of their fully observed families, which is counted elsewhere."""
    total = float(log_likelihoods(network, rows) @ rows.cases)
    for cpd in network.cpds.values():
        if not any(variable.is_latent for variable in cpd.family):
            lacking = np.any([variable.is_missing(rows[variable.name]) for variable in cpd.family], axis=0)
            observed = rows.take(np.flatnonzero(~lacking))
            total -= float(cpd.score(observed) @ observed.cases)
    return total
