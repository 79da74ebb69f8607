"""Hugin's NET language, with conditional Gaussians. Its `normal` takes a variance."""

from collections.abc import Sequence

from bnlang.diagnostics import Error
from bnlang.formats.writers.export import KEEP_IT, Export, Format, number, numbers
from bnlang.formats.writers.lines import NotLinearError, conditional_lines
from bnlang.formats.writers.naming import CONTROL, IDENTIFIER, Alphabet
from bnlang.formats.writers.places import NODE_HEIGHT, NODE_WIDTH, places
from bnlang.model.cpd import CPD
from bnlang.regions.rows import grid, grid_size
from bnlang.regions.variable import Variable

_NO_KEYWORD = "(?!(?:net|node|potential|data|states|label|position|discrete|continuous|decision|utility|normal)$)"
_DATA = "  data = "


def _write(export: Export) -> str:
    names, corners = export.names, places(export.network)
    lines = ["net", "{", f"  node_size = ({NODE_WIDTH} {NODE_HEIGHT});", "}"]
    # Hugin's second coordinate grows upwards.
    lowest = max(top for _, top in corners.values())
    for variable in export.network.variables.values():
        lines += ["", f"{'continuous ' * variable.is_real}node {names.name(variable)}", "{"]
        if not variable.is_real:
            labels = " ".join(f'"{label}"' for label in names.labels(variable))
            lines.append(f"  states = ({labels});")
        left, top = corners[variable.name]
        lines += [f"  position = ({left} {lowest - top});", "}"]
    for cpd in export.network.cpds.values():
        discrete = [parent for parent in cpd.parents if not parent.is_real]
        reals = [parent for parent in cpd.parents if parent.is_real]
        if cpd.child.is_real:
            entries = _normals(export, cpd, discrete, reals)
        else:
            entries = [f"({numbers(row)})" for row in export.table(cpd)]
        given = " |" * bool(cpd.parents) + "".join(f" {names.name(parent)}" for parent in (*discrete, *reals))
        lines += ["", f"potential ({names.name(cpd.child)}{given})", "{", f"{_DATA}{_nested(entries, discrete)};", "}"]
    return "\n".join(lines) + "\n"


def _normals(export: Export, cpd: CPD, discrete: Sequence[Variable], reals: Sequence[Variable]) -> list[str]:
    help = f"`.xdsl` holds it as an equation; or {KEEP_IT}"
    if tested := [parent.name for parent in cpd.partition.tested if parent.is_real]:
        raise Error(export.lacks(f"the threshold on {tested[0]} in the distribution of {cpd.child.name}", help))
    export.reserve(cpd, grid_size(discrete) * (len(reals) + 2))
    try:
        weights, variances = conditional_lines(cpd, grid(discrete), reals)
    except NotLinearError:
        raise Error(export.lacks(f"{cpd.child.name}, which is not linear in its real parents", help)) from None

    def normal(line: list[float], variance: float) -> str:
        slopes = zip(line[1:], map(export.names.name, reals), strict=True)
        terms = "".join(f" {'-' if slope < 0 else '+'} {number(abs(slope))} * {name}" for slope, name in slopes)
        return f"normal ({number(line[0])}{terms}, {number(variance)})"

    return list(map(normal, weights.tolist(), variances.tolist(), strict=True))


def _nested(entries: list[str], parents: Sequence[Variable]) -> str:
    """One pair of brackets for each parent, and one entry a line."""
    for depth, parent in reversed(list(enumerate(parents, 1))):
        separator = "\n" + " " * (len(_DATA) + depth)
        entries = [f"({separator.join(entries[at : at + parent.size])})" for at in range(0, len(entries), parent.size)]
    return entries[0]


_ALPHABET = Alphabet(r"[^\W\d]\w*", rf'[^"\\{CONTROL}]+', _NO_KEYWORD + IDENTIFIER, r"[A-Za-z0-9_.+<>=-]+")
FORMAT = Format("NET", _write, _ALPHABET, has_reals=True)
