"""A network's graph as DOT or SVG. Inputs are grey boxes, real variables are doubled and latent ones dashed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

lazy from fast_sugiyama import from_edges

from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.wording import display_width, printable
from bnlang.model.network import Network
from bnlang.regions.variable import Variable
from bnlang.report.document import html_text

MAX_DRAWN_EDGES = 5_000
_LONGEST_LABEL = 24
_CHARACTER = 7.6
_CAPITAL_EXTRA = 1.8
_NODE_HEIGHT = 28
_LAYER_GAP = 72
_MARGIN = 12
_ROW_WIDTH = 900
_INK, _LINE, _MARK = "#3c4858", "#6b7785", "#b4480b"

Point = tuple[float, float]
Edge = tuple[str, str]


def to_dot(network: Network) -> str:
    def quoted(text: str) -> str:
        return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    lines = [f"digraph {quoted(network.name)} {{"]
    for variable in network.variables.values():
        style = ["shape=box", "style=filled"] * variable.is_input + ["peripheries=2"] * variable.is_real
        style += ["style=dashed"] * variable.is_latent
        lines.append(f"  {quoted(variable.name)}{' [' + ', '.join(style) + ']' if style else ''};")
    lines += [f"  {quoted(parent)} -> {quoted(child)};" for parent, child in network.edges]
    return "\n".join([*lines, "}", ""])


class Layout(NamedTuple):
    nodes: dict[str, Point]
    routes: dict[Edge, list[Point]]
    """For each edge, the points that it passes, from the parent's centre to the child's."""
    width: float
    height: float


def short_label(name: str, longest: int = _LONGEST_LABEL) -> str:
    text = printable(name)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _node_width(name: str) -> float:
    label = short_label(name)
    return max(36, display_width(label) * _CHARACTER + sum(map(str.isupper, label)) * _CAPITAL_EXTRA + 20)


def reached_from(start: str, edges: Collection[Edge]) -> set[str]:
    reached, front = {start}, {start}
    while front:
        front = {child for parent, child in edges if parent in front} - reached
        reached |= front
    return reached


def _connected_parts(edges: Sequence[Edge]) -> list[list[Edge]]:
    towards: dict[str, str] = {}

    def root(name: str) -> str:
        while towards.setdefault(name, name) != name:
            towards[name] = towards[towards[name]]
            name = towards[name]
        return name

    for parent, child in edges:
        towards[root(parent)] = root(child)
    parts: dict[str, list[Edge]] = {}
    for edge in edges:
        parts.setdefault(root(edge[0]), []).append(edge)
    return list(parts.values())


def _layered(edges: Sequence[Edge]) -> Layout:
    """Of a connected graph. The library numbers the bends of long edges after the nodes, so those must have no gaps."""
    names = list(dict.fromkeys(*edge for edge in edges))
    index = {name: position for position, name in enumerate(names)}
    pairs = [(index[parent], index[child]) for parent, child in edges]
    ((placed, _, _, segments),) = from_edges(pairs, vertex_spacing=100, dummy_vertices=True, dummy_size=0.25)
    spacing = max(map(_node_width, names)) + 14
    left, top = min(x for _, (x, _) in placed), max(y for _, (_, y) in placed)
    points = {
        node: ((x - left) / 100 * spacing + spacing / 2, (top - y) / 100 * _LAYER_GAP + _NODE_HEIGHT / 2)
        for node, (x, y) in placed
    }
    steps = [(int(start), int(end)) for start, end in segments or ()]
    onward = {start: end for start, end in steps if start >= len(names)}
    routes = {}
    for start, end in steps:
        if start < len(names):
            path = [start, end]
            while path[-1] in onward:
                path.append(onward[path[-1]])
            routes[names[start], names[path[-1]]] = [points[node] for node in path]
    width = max(x for x, _ in points.values()) + spacing / 2
    height = max(y for _, y in points.values()) + _NODE_HEIGHT / 2
    return Layout({name: points[node] for node, name in enumerate(names)}, routes, width, height)


def _components(names: Sequence[str], edges: Sequence[Edge]) -> Iterator[Layout]:
    yield from map(_layered, _connected_parts(edges))
    connected = {*edge for edge in edges}
    for name in names:
        if name not in connected:
            width = _node_width(name) + 14
            yield Layout({name: (width / 2, _NODE_HEIGHT / 2)}, {}, width, _NODE_HEIGHT)


def lay_out(names: Sequence[str], edges: Sequence[Edge], row_width: float = _ROW_WIDTH) -> Layout:
    """Layers run from top to bottom, and unconnected parts are packed in rows."""
    if len(edges) > MAX_DRAWN_EDGES:
        message = f"the graph has {len(edges):,} edges, and up to {MAX_DRAWN_EDGES:,} are drawn"
        raise Error(Diagnostic("too-large", message, help="write it as DOT instead"))
    parts = sorted(_components(names, edges), key=lambda part: -part.height)
    row_width = max(row_width, *(part.width for part in parts))
    whole = Layout({}, {}, 0, 0)
    x = y = 0.0
    for part in parts:
        if x + part.width > row_width:
            x, y = 0.0, whole.height + _NODE_HEIGHT
        whole.nodes.update({name: (px + x, py + y) for name, (px, py) in part.nodes.items()})
        whole.routes.update({edge: [(px + x, py + y) for px, py in route] for edge, route in part.routes.items()})
        x += part.width
        whole = whole._replace(width=max(whole.width, x), height=max(whole.height, y + part.height))
    return whole


def _edge_svg(layout: Layout, parent: str, child: str, head: float = 3.5) -> str:
    """An edge that was laid out the other way round runs upwards."""
    route = layout.routes.get((parent, child)) or layout.routes[child, parent][::-1]
    (x0, y0), (x1, y1) = route[0], route[-1]
    down = 1 if y1 > y0 else -1
    # Upward edges keep to one side, so that their ends do not merge with those of downward ones.
    x0, x1 = (x0, x1) if down > 0 else (x0 + 6, x1 + 6)
    # Edges fan out along the near side of the parent and in along the near side of the child.
    start = (x0 + _lean(route[1][0] - x0, parent), y0 + down * _NODE_HEIGHT / 2)
    tip = (x1 + _lean(route[-2][0] - x1, child), y1 - down * (_NODE_HEIGHT / 2 + 1))
    points = [start, *route[1:-1], (tip[0], tip[1] - down * 1.7 * head)]
    curves = (
        f"C{ax:.0f} {(ay + by) / 2:.0f} {bx:.0f} {(ay + by) / 2:.0f} {bx:.0f} {by:.0f}"
        for (ax, ay), (bx, by) in pairwise(points)
    )
    line = f'<path d="M{start[0]:.0f} {start[1]:.0f}{"".join(curves)}" fill="none"/>'
    return f'{line}<path d="M{tip[0]:.0f} {tip[1]:.0f}l{-head} {-2 * head * down}h{2 * head}z" stroke="none"/>'


def _lean(offset: float, name: str) -> float:
    return (_node_width(name) / 2 - 8) * offset / (abs(offset) + 120)


def _node_svg(variable: Variable, centre: Point, is_marked: bool) -> str:
    (x, y), width = centre, _node_width(variable.name)
    fill, radius = ("#e8eaed", 3) if variable.is_input else ("#fdf0e6" if is_marked else "#ffffff", _NODE_HEIGHT / 2)
    stroke = f'stroke="{_MARK if is_marked else _INK}"' + ' stroke-dasharray="5 3"' * variable.is_latent
    outlines = "".join(
        f'<rect x="{x - width / 2 + inset:.1f}" y="{y - _NODE_HEIGHT / 2 + inset:.1f}" width="{width - 2 * inset:.1f}" '
        f'height="{_NODE_HEIGHT - 2 * inset}" rx="{radius - inset}" fill="{fill}" {stroke} '
        f'stroke-width="{2.4 if is_marked and not inset else 1}"/>'
        for inset in (0, 3)[: 1 + variable.is_real]
    )
    title = html_text(f"{variable.name}: {variable.description}" if variable.description else variable.name)
    bold = ' font-weight="bold"' * is_marked
    label = html_text(short_label(variable.name))
    return f'<g><title>{title}</title>{outlines}<text x="{x:.1f}" y="{y + 4.5:.1f}"{bold}>{label}</text></g>'


def drawn(network: Network, layout: Layout, against: Network | None = None, marked: Collection[str] = ()) -> str:
    """The part that the layout holds. Edges that the other network lacks are thick, and those only it has dotted."""

    def laid(edges: Iterable[Edge]) -> list[Edge]:
        return [edge for edge in edges if edge in layout.routes or edge[::-1] in layout.routes]

    ours, theirs = laid(network.edges), laid((against or network).edges)
    joined, common = {*ours, *(edge[::-1] for edge in ours)}, set(theirs)
    plain = "".join(_edge_svg(layout, *edge) for edge in ours if edge in common)
    own = "".join(_edge_svg(layout, *edge, head=5) for edge in ours if edge not in common)
    absent = "".join(
        _edge_svg(layout, *edge, head=0)
        for edge in theirs
        if edge not in joined and all(name in network.variables for name in edge)
    )
    groups = (
        (f'stroke="{_MARK}" stroke-width="1.4" stroke-dasharray="1 4" stroke-linecap="round"', absent),
        (f'stroke="{_LINE}" fill="{_LINE}" stroke-width="1.3"', plain),
        (f'stroke="{_MARK}" fill="{_MARK}" stroke-width="3"', own),
    )
    return _picture(network, layout, groups, marked)


def drawn_links(network: Network, layout: Layout, settled: Iterable[Edge], unsettled: Iterable[Edge]) -> str:
    """A link whose direction is unsettled is dashed and has no arrowhead."""
    groups = (
        (f'stroke="{_LINE}" fill="{_LINE}" stroke-width="1.5"', "".join(_edge_svg(layout, *e) for e in settled)),
        (
            f'stroke="{_MARK}" stroke-width="2" stroke-dasharray="5 3"',
            "".join(_edge_svg(layout, *e, head=0) for e in unsettled),
        ),
    )
    return _picture(network, layout, groups)


def _picture(network: Network, layout: Layout, edges: Iterable[tuple[str, str]], marked: Collection[str] = ()) -> str:
    """The edges come in groups, each with its style."""
    shown = (variable for name, variable in network.variables.items() if name in layout.nodes)
    nodes = "".join(_node_svg(variable, layout.nodes[variable.name], variable.name in marked) for variable in shown)
    groups = (*edges, ('font-family="sans-serif" font-size="13" text-anchor="middle" fill="#1b2430"', nodes))
    width, height = layout.width + 2 * _MARGIN, layout.height + 2 * _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{-_MARGIN} {-_MARGIN} {width:.0f} {height:.0f}" '
        f'width="{width:.0f}" height="{height:.0f}" style="max-width:100%;height:auto;background:#fff" role="img" '
        f'aria-label="The graph of model {html_text(network.name)}">'
        + "".join(f"<g {style}>{content}</g>" for style, content in groups if content)
        + "</svg>\n"
    )


def to_svg(network: Network) -> str:
    return drawn(network, lay_out(list(network.variables), network.edges))
