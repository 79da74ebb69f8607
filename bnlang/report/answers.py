"""The answer to a query, as tables and as JSON."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

from bnlang.diagnostics.wording import listing
from bnlang.report import numbers
from bnlang.report.document import FORMAT_VERSION, Block, Heading, Paragraph, Table

type Marginal = dict[str, float]
type Values = Mapping[str, str | float]


class Sampling(NamedTuple):
    samples: int
    effective_samples: int
    seed: int


class Cell(NamedTuple):
    """One configuration of a joint distribution, with the moments of any real variables in it, if it is possible."""

    states: dict[str, str]
    probability: float
    mean: dict[str, float]
    covariance: dict[str, dict[str, float]]
    standard_errors: Cell | None = None

    def to_json(self) -> dict[str, Any]:
        content = {"states": self.states, **self._numbers()}
        return {**content, "standard_errors": self.standard_errors._numbers()} if self.standard_errors else content

    def _numbers(self) -> dict[str, Any]:
        moments = {"mean": self.mean, "covariance": self.covariance} if self.mean else {}
        return {"probability": self.probability, **moments}


def common_json(given: Values, do: Values, log: float, log_error: float, sampling: Sampling | None) -> dict[str, Any]:
    content = {
        "format_version": FORMAT_VERSION,
        "method": "sample" if sampling else "exact",
        "given": given,
        "do": do,
        "log_probability": log,
    }
    return {**content, "log_probability_error": log_error, **sampling._asdict()} if sampling else content


def _number(value: float, error: float | None = None) -> str:
    """An estimate is shown down to the second digit of its error."""
    if not error:
        return f"{value:.6g}"
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{value:.{decimals}f} ± {error:.{decimals}f}" if decimals <= 12 else f"{value:.6g} ± {error:.2g}"


def _probability(value: float, error: float | None = None) -> str:
    """Never rounded to 0 or 1."""
    if error:
        return _number(value, error)
    if 0 < value < 1e-4:
        return f"{value:.2e}"
    return "> 0.999999" if 0.9999995 <= value < 1 - 1e-12 else f"{value:.6f}"


def marginal_tables(
    marginals: Mapping[str, Marginal], errors: Mapping[str, Marginal], reals: Collection[str]
) -> list[Block]:
    discrete, real = [], []
    for name, marginal in marginals.items():
        error = errors.get(name, {})
        if name in reals:
            real.append([name, *(_number(value, error.get(key)) for key, value in marginal.items())])
        else:
            for place, (state, value) in enumerate(marginal.items()):
                discrete.append(["" if place else name, state, _probability(value, error.get(state))])
    tables = (
        Table(("variable", "state", "probability"), discrete, "<<>"),
        Table(("variable", "mean", "sd"), real, "<>>"),
    )
    return [table for table in tables if table.rows]


def joint_tables(cells: Sequence[Cell]) -> list[Block]:
    if not cells:
        return []
    reals = next((list(cell.mean) for cell in cells if cell.mean), [])
    pairs = list(combinations_with_replacement(reals, 2))
    moments = [*(f"mean({name})" for name in reals), *(f"var({a})" if a == b else f"cov({a}, {b})" for a, b in pairs)]

    def moments_of(cell: Cell | None) -> list[float]:
        return [*cell.mean.values(), *(cell.covariance[a][b] for a, b in pairs)] if cell and cell.mean else []

    rows = []
    for cell in cells:
        error = cell.standard_errors
        errors = moments_of(error) or [0.0] * len(moments)
        shown = list(map(_number, moments_of(cell), errors, strict=False)) or [""] * len(moments)
        rows.append(
            [*cell.states.values(), _probability(cell.probability, error.probability if error else None), *shown]
        )
    header = [*cells[0].states, "probability", *moments]
    return [Heading("Joint distribution"), Table(header, rows, "<" * len(cells[0].states) + ">" * (1 + len(moments)))]


def explanation(values: Values, log_posterior: float, error: float) -> list[Block]:
    rows = [[name, value if isinstance(value, str) else f"{value:.6g} (mean)"] for name, value in values.items()]
    chance = _number(math.exp(log_posterior), error) if error else numbers.probability(log_posterior)
    return [
        Table(("variable", "most probable"), rows, "<<"),
        Paragraph(f"Probability of these states together: {chance}."),
    ]


def _spelt(values: Values) -> str:
    return listing(f"{name} = {value if isinstance(value, str) else f'{value:.12g}'}" for name, value in values.items())


def summary(given: Values, do: Values, log: float, log_error: float, sampling: Sampling | None) -> Paragraph:
    sentences = [f"Set by hand: {_spelt(do)}."] if do else []
    if given and not log:
        sentences.append(f"Given {_spelt(given)}.")
    elif given:
        kind = "probability" if all(isinstance(value, str) for value in given.values()) else "probability or density"
        size = f"{numbers.from_log(log)} (log {numbers.log_evidence(log, log_error)})"
        sentences.append(f"Given {_spelt(given)}; the findings have {kind} {size}.")
    if sampling is None:
        return Paragraph(" ".join([*sentences, "Exact."]))
    worth = f", worth {sampling.effective_samples:,}" if sampling.effective_samples < sampling.samples else ""
    sentences.append(
        f"Estimated from {sampling.samples:,} samples{worth} (seed {sampling.seed}); ± is one standard error."
    )
    return Paragraph(" ".join(sentences))
