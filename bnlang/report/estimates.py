"""The report of a fit."""

import math
from collections.abc import Iterator, Sequence

from bnlang.evidence.estimates import Estimate
from bnlang.evidence.fitting import Fit
from bnlang.report.comparison import data_json, data_sentence
from bnlang.report.document import FORMAT_VERSION, Block, Heading, Paragraph, Table
from bnlang.report.numbers import finite

_MOST_ROWS = 400
_WIDEST_TEXT = 44
_HEADER = ("variable", "leaf", "cases", "parameter", "posterior mean", "95% credible interval", "max. likelihood")


def _shortened(text: str) -> str:
    """Both ends are kept, since neighbouring leaves tend to differ in their last tests."""
    if len(text) <= _WIDEST_TEXT:
        return text
    half = (_WIDEST_TEXT - 3) // 2
    start, end = text[:half], text[-half:]
    gap = ", " if ", " in start and ", " in end else " "
    return f"{start.rpartition(gap)[0] or start} … {end.partition(gap)[2] or end}"


def _figures(estimate: Estimate) -> tuple[str, str, str]:
    """With enough digits to tell the interval's ends apart."""
    width = estimate.high - estimate.low
    digits = 4 + min(12, int(math.log10(abs(estimate.mean) / width))) if 0 < width < abs(estimate.mean) else 4
    mean = f"{estimate.mean:.{digits}g}" + (f" ± {estimate.standard_error:.1g}" if estimate.standard_error else "")
    best = "" if estimate.maximum_likelihood is None else f"{estimate.maximum_likelihood:.{digits}g}"
    return mean, f"{estimate.low:.{digits}g} to {estimate.high:.{digits}g}", best


def _table(estimates: Sequence[Estimate]) -> Table:
    rows, above = [], None
    for each in estimates:
        leaf = each.variable, each.leaf
        place = ("", "", "") if leaf == above else (*map(_shortened, leaf), f"{each.cases:,}")
        rows.append((*place, _shortened(each.parameter), *_figures(each)))
        above = leaf
    shown = [column for column in range(len(_HEADER)) if any(row[column] for row in rows)]
    alignment = "".join("<<><>>>"[column] for column in shown)
    return Table([_HEADER[column] for column in shown], [[row[column] for column in shown] for row in rows], alignment)


def blocks(fits: Sequence[Fit]) -> Iterator[Block]:
    for fit in fits:
        estimates, shown = fit.estimates, fit.estimates[:_MOST_ROWS]
        if not estimates:
            yield Paragraph(f"Model {fit.network.name} has no unknowns.")
            continue
        yield Heading(
            f"Model {fit.network.name} under the prior {fit.prior}" + ": the best member of the family" * fit.is_member
        )
        yield _table(shown)
        if fit.is_one_mode:
            yield Paragraph("The posterior has several modes, well apart. These figures are for the heaviest.")
        if len(estimates) > len(shown):
            yield Paragraph(f"{len(estimates) - len(shown):,} more are in the output of --json.")
        elif any(len(text) > _WIDEST_TEXT for each in shown for text in (each.variable, each.leaf, each.parameter)):
            yield Paragraph("Text with … is given in full by --json.")
    is_estimated = any(estimate.standard_error for fit in fits for estimate in fit.estimates)
    note = " Means with ± are estimates, with their standard errors." if is_estimated else ""
    yield Paragraph(data_sentence(fits[0].data) + note)


def to_json(fits: Sequence[Fit]) -> dict[str, object]:
    def estimate_json(estimate: Estimate) -> dict[str, object]:
        return {key: finite(value) if isinstance(value, float) else value for key, value in estimate._asdict().items()}

    models = [{"name": fit.network.name, "estimates": list(map(estimate_json, fit.estimates))} for fit in fits]
    return {"format_version": FORMAT_VERSION, "prior": fits[0].prior, "models": models, "data": data_json(fits[0].data)}
