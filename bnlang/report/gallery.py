"""The best models' graphs on one layout, with their differences marked."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from bnlang.diagnostics.wording import listing, plural
from bnlang.evidence.comparison import Result
from bnlang.evidence.differences import restated
from bnlang.model.network import Network
from bnlang.report.document import Paragraph, Table
from bnlang.report.graph import Edge, Layout, drawn, lay_out, reached_from
from bnlang.report.page import Figure, Fold, Panel, Part

_MOST_MODELS = 6
_MOST_VARIABLES = 16
_MOST_EDGES = 600
_MOST_CHANGES = 6
_PANEL_WIDTH = 300
_WIDEST_SIDE_BY_SIDE = 640
_NARROW = 260


def changes(network: Network, base: Network) -> list[str]:
    """What turns the base into the network."""
    ours, theirs = dict.fromkeys(network.edges), dict.fromkeys(base.edges)
    found = [
        f"reverses {b} → {a}" if (b, a) in theirs else f"adds {a} → {b}" for a, b in ours if (a, b) not in theirs
    ] + [f"drops {a} → {b}" for a, b in theirs if (a, b) not in ours and (b, a) not in ours]
    for name in restated([network, base]):
        new, old = network.cpds.get(name), base.cpds.get(name)
        if new and old and new.form != old.form and any(cpd.written and cpd.written.form for cpd in (new, old)):
            found.append(f"gives {name} the form {new.form}")
        elif new and old and {parent.name for parent in new.parents} == {parent.name for parent in old.parents}:
            found.append(f"states the CPD of {name} differently")
    return found


def _forms(network: Network, names: Sequence[str]) -> str:
    """What a graph cannot show of these variables' CPDs, where a form was written."""
    cpds = (network.cpds[name] for name in names if name in network.cpds)
    forms = (
        f"{cpd.child.name}: {cpd.form}, {plural(cpd.parameter_count, 'parameter')}" + ", all known" * cpd.is_known
        for cpd in cpds
        if cpd.written and cpd.written.form
    )
    return "; ".join(islice(forms, _MOST_CHANGES))


def shared_layout(wanted: Iterable[Edge], names: Sequence[str], row_width: float) -> Layout | None:
    """Where the edges form a cycle, the one that closes it is laid out reversed."""
    shown = set(names)
    edges: dict[Edge, None] = {}
    for parent, child in (edge for edge in wanted if shown.issuperset(edge)):
        if (parent, child) not in edges and (child, parent) not in edges:
            edges[(child, parent) if parent in reached_from(child, edges) else (parent, child)] = None
        if len(edges) > _MOST_EDGES:
            return None
    return lay_out(names, list(edges), row_width)


def _in_focus(networks: Sequence[Network]) -> list[str]:
    """The restated variables, with first the parents that differ and then the rest."""
    focus: dict[str, None] = {}
    others: list[str] = []
    for name in restated(networks):
        families = [[parent.name for parent in each.cpds[name].parents] for each in networks if name in each.cpds]
        focus |= dict.fromkeys([name, *(p for each in families for p in each if not all(p in f for f in families))])
        others += families[0]
    return list(focus | dict.fromkeys(others))[:_MOST_VARIABLES]


def graphs(result: Result) -> Iterator[Part]:
    study = result.study
    order = list(dict.fromkeys([*study.possible(study.priors[0]), *study.networks]))
    # A family has no one graph, and has its own section.
    ranked = [study.networks[name] for name in order if not study.networks[name].choices]
    if not ranked:
        return
    leader, shown = ranked[0], ranked[:_MOST_MODELS]
    everything = list({name: None for network in shown for name in network.variables})
    names = everything if len(everything) <= _MOST_VARIABLES else _in_focus(shown)
    if names and (layout := shared_layout((*each.edges for each in shown), names, _PANEL_WIDTH)):
        panels = []
        for network in shown:
            against = shown[:2][-1] if network is leader else leader
            marked = restated([network, against])
            picture = drawn(network, layout, against, marked)
            notes = list(filter(None, (network.description, _forms(network, marked))))
            panels.append(Panel(f"{order.index(network.name) + 1}. {network.name}", picture, notes))
        kind = "wide" if layout.width > _WIDEST_SIDE_BY_SIDE else "graphs" + " broad" * (layout.width > _NARROW)
        yield Figure(kind, panels, _caption(shown, len(ranked), names, len(everything)))
    if len(names) < len(everything):
        if whole := shared_layout(leader.edges, list(leader.variables), 900):
            panel = Panel(leader.name, drawn(leader, whole, marked=restated(shown)))
            figure = Figure("wide", [panel], "")
            yield Fold(f"The whole graph of {leader.name}", [figure]) if names else figure
        else:
            yield Paragraph(f"The whole graph has over {_MOST_EDGES} edges: bnlang show can write it as DOT.")
    edges = listing((f"{a} → {b}" for a, b in leader.edges), most=2 * _MOST_CHANGES) or "no edges"
    rows = [(leader.name, f"has {edges}")]
    rows += [(each.name, listing(changes(each, leader), most=_MOST_CHANGES) or "is the same") for each in ranked[1:]]
    table = Table(("model", f"structure, set against {leader.name}" if ranked[1:] else "structure"), rows, "<<")
    yield table if len(rows) <= 2 * _MOST_MODELS else Fold(f"How each of the {len(rows)} models differs", [table])


def _caption(shown: Sequence[Network], models: int, names: Sequence[str], variables: int) -> str:
    kinds = [variable for network in shown for name, variable in network.variables.items() if name in names]
    sentences = {
        f"The best {len(shown)} of {models} models.": models > len(shown),
        f"Of {variables} variables, only {len(names)} around the differences are drawn.": len(names) < variables,
        "Each model is set against the first, and the first against the second.": len(shown) > 2,
        "A thick arrow is not in the other model, a dotted line is only in the other, and a bold variable has "
        "another CPD there.": len(shown) > 1,
        "Grey boxes are inputs.": any(variable.is_input for variable in kinds),
        "A double outline is a real variable.": any(variable.is_real for variable in kinds),
        "A dashed outline is a latent variable.": any(variable.is_latent for variable in kinds),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
