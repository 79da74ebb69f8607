import math
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import bnlang
from bnlang.evidence.families.best import best_graphs
from bnlang.evidence.families.component import Component
from bnlang.evidence.families.sums import GraphSum, count_graphs
from bnlang.regions.variable import Variable
from tests.support import SPECS, codes, fault_of

NAMES = ["a", "b", "c", "d", "e"]
PRIORS = [
    "",
    "all ~ k2",
    "all ~ bds(2)",
    "roots ~ jeffreys; all ~ bdeu(7)",
    "a ~ beta(3, 1)",
    "all ~ k2; a | b ~ beta(5, 1)",
]


def is_acyclic(parents):
    try:
        TopologicalSorter(parents).prepare()
    except CycleError:
        return False
    return True


def graphs_of(options):
    graphs = (dict(zip(options, sets, strict=True)) for sets in product(*options.values()))
    return [graph for graph in graphs if is_acyclic(graph)]


def subsets(names, most):
    return [chosen for size in range(most + 1) for chosen in combinations(names, size)]


def statements(graph):
    return "\n".join(f"{child} | {', '.join(parents)}" for child, parents in graph.items() if parents)


def random_case(seed):
    """A head, a family's statements, each variable's parent sets, and data."""
    generator = np.random.default_rng(seed)
    names = NAMES[: generator.integers(2, 6)]
    reals = names[max(2, generator.integers(2, 7)) :]
    columns = {}
    for name in names:
        signal = generator.normal(size=30) + sum(
            generator.normal() * 2 * np.asarray(each, float) for each in columns.values()
        )
        columns[name] = signal if name in reals else signal > np.median(signal)
    columns["by"] = generator.choice(["", "", *names[: generator.integers(3)]], 30)
    head = "".join(f"variable {name} : {'real' if name in reals else 'bool'}\n" for name in names)
    head += 'data "unused.csv" (intervened: by)\n'
    lines, options = [], {}
    for index, name in enumerate(names):
        usable = [other for other in names if other != name and (name in reals or other not in reals)]
        fixed = tuple(other for other in names[:index] if other in usable and generator.random() < 0.2)
        free = [
            other
            for other in usable
            if other not in fixed and (generator.random() < 0.8 or (name, other) == ("a", "b"))
        ]
        most = int(generator.integers(1, 4))
        options[name] = [fixed + chosen for chosen in subsets(free, most)]
        parts = [*fixed, *([f"at most {most} of ({', '.join(free)})"] if free else [])]
        lines += [f"{name} | {', '.join(parts)}"] if parts else []
    return head, "\n".join(lines), options, columns


def assert_agrees(family, log_evidence, graphs, logs, intervened=()):
    chances = np.exp(logs - logsumexp(logs))
    assert family.members == len(graphs)
    assert log_evidence == pytest.approx(logsumexp(logs) - math.log(len(graphs)), abs=1e-9)
    for (parent, child), chance in family.edges.items():
        assert chance == pytest.approx(chances @ [parent in graph[child] for graph in graphs], abs=1e-9)
    assert family.best[0].log_evidence == pytest.approx(logs.max(), abs=1e-9)
    by_class = {}
    for graph, chance in zip(graphs, chances, strict=True):
        by_class.setdefault(pattern(graph, intervened), []).append(chance)
    for found in family.best:
        members = by_class[pattern(found.best, intervened)]
        assert (found.members, found.posterior) == (len(members), pytest.approx(sum(members), abs=1e-9))
    tops = sorted((max(members) for members in by_class.values()), reverse=True)
    assert [math.exp(found.log_evidence - logsumexp(logs)) for found in family.best] == pytest.approx(
        tops[: len(family.best)]
    )


def pattern(graph, intervened):
    skeleton = frozenset(frozenset((parent, child)) for child, parents in graph.items() for parent in parents)
    pairs = ((frozenset(pair), child) for child, parents in graph.items() for pair in combinations(parents, 2))
    told = frozenset((p, c) for c, parents in graph.items() for p in parents if p in intervened or c in intervened)
    return told, skeleton, frozenset(each for each in pairs if each[0] not in skeleton)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(PRIORS))
def test_random_families_against_enumeration(seed, prior):
    head, family, options, columns = random_case(seed)
    spec = bnlang.loads(f"{head}{family}\nprior {{ {prior} }}")
    # A member's evidence is a sum over its variables, so one model for each parent set gives them all.
    singles = [{child: parents} for child, sets in options.items() for parents in sets]
    models = "".join(f"model m{index} {{ {statements(each)} }}\n" for index, each in enumerate([{}, *singles]))
    separate = bnlang.compare(bnlang.loads(f"{head}{models}prior {{ {prior} }}"), columns)
    base = separate.log_evidence("m0")
    gains = {
        next(iter(each.items())): separate.log_evidence(f"m{index}") - base for index, each in enumerate(singles, 1)
    }
    graphs = graphs_of(options)
    logs = np.array([base + sum(gains[item] for item in graph.items()) for graph in graphs])
    result = bnlang.compare(spec, columns)
    assert_agrees(result.family(), result.log_evidence("default"), graphs, logs, set(columns["by"]))


def test_small_families_with_missing_values_are_scored_member_by_member():
    head, columns = (
        "variable a, b, c : bool\n",
        {"a": [1, 1, 0, None, 0, 1], "b": [1, None, 0, 0, 0, 1], "c": [1, 1, 0, 0, None, 0]},
    )
    columns = {name: [None if cell is None else bool(cell) for cell in cells] for name, cells in columns.items()}
    graphs = graphs_of({name: subsets([other for other in "abc" if other != name], 2) for name in "abc"})
    logs = np.array([bnlang.loads(head + statements(graph)).model().log_evidence(columns) for graph in graphs])
    result = bnlang.compare(bnlang.loads(head + "a, b, c | any of (a, b, c)"), columns)
    assert_agrees(result.family(), result.log_evidence("default"), graphs, logs)


def test_structured_cpds_stay_as_written_and_constrain_the_order():
    head = "variable a, b, c, z : bool\nc | a ~ rules { a -> bernoulli(0.9); otherwise -> ? }\nz | c\n"
    columns = {"a": [True, False, True], "b": [True, False, False], "c": [True, True, False], "z": [None, True, False]}
    graphs = graphs_of({"a": subsets("bc", 2), "b": subsets("ac", 2), "c": [("a",)], "z": [("c",)]})
    logs = np.array(
        [bnlang.loads(head + statements({k: g[k] for k in "ab"})).model().log_evidence(columns) for g in graphs]
    )
    result = bnlang.compare(bnlang.loads(head + "a, b | any of (a, b, c)"), columns)
    assert_agrees(result.family(), result.log_evidence("default"), graphs, logs)
    assert result.family().edges["c", "a"] == 0


def every_graph(size):
    variables = [Variable(str(index)) for index in range(size)]
    return Component(
        [v.name for v in variables], [subsets([o for o in variables if o is not v], size) for v in variables]
    )


def test_graphs_are_counted_exactly():
    # Robinson's recurrence.
    counts = [1]
    for n in range(1, 12):
        counts.append(
            sum((-1) ** (k + 1) * math.comb(n, k) * 2 ** (k * (n - k)) * counts[n - k] for k in range(1, n + 1))
        )
    assert [count_graphs(every_graph(size)) for size in (1, 5, 11)] == [1, 29_281, counts[11]]


@pytest.mark.parametrize("decimals", [0, 9], ids=["with ties", "without"])
def test_every_graph_is_ranked_once_and_in_order(decimals):
    component, generator = every_graph(4), np.random.default_rng(0)
    scores = [generator.normal(size=len(sets)).round(decimals) for sets in component.parent_sets]
    logs, graphs = zip(*best_graphs(component, scores), strict=True)
    assert len(graphs) == len(set(graphs)) == 543
    assert logs == pytest.approx(sorted(logs, reverse=True))


def test_nothing_is_lost_to_cancellation_where_every_order_fits_one_graph():
    component = every_graph(12)
    total = GraphSum(
        component, [np.array([-1e5 - 25.0 * len(each) for each in sets]) for sets in component.parent_sets]
    )
    assert total.log_total + 12e5 == pytest.approx(132 * math.exp(-25), abs=5e-10)
    assert [chances[0] for chances in total.posteriors] == pytest.approx([1 - 11 * math.exp(-25)] * 12, abs=1e-10)


def test_college_plans():
    result = bnlang.compare(SPECS / "college_plans_search.bn")
    assert [result.family(name).members for name in ("plausible", "every_graph")] == [768, 29_281]
    best = result.best_member("plausible")
    written = bnlang.loads(best.to_text(), folder=SPECS).model()
    assert set(written.edges) == set(bnlang.load(SPECS / "college_plans.bn").model("pe_to_iq").edges)
    assert written.log_evidence() == pytest.approx(-45652.726872, abs=1e-6)


@pytest.mark.parametrize(
    ("statement", "holes", "cause"),
    [
        ("X[1..19] | at most 2 of (X[1..19])", 0, "19 variables come in any order"),
        ("X1 | any of (X[2..30])", 0, "parent sets in all"),
        ("X[1..4] | any of (X[1..4])", 1, "values of X1 are unobserved"),
    ],
)
def test_families_past_the_limits_are_refused_with_a_way_to_narrow_them(statement, holes, cause):
    columns = {f"X{index}": [True, None if index <= holes else False] for index in range(1, 31)}
    fault = fault_of(bnlang.compare, bnlang.loads("variable X[1..30] : bool\n" + statement), columns)
    assert (fault.code, cause in fault.message, bool(fault.help)) == ("too-large", True, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a | b, any of (b, c)", ["duplicate"]),
        ("a | any of (b, x)", ["unknown-variable"]),
        ("a | any of (b, c) ~ noisy_or", ["bad-form"]),
        ("a | b, any of (c)\nb | a", ["cycle"]),
        ("a | at most 1.5 of (b, c)", ["bad-range"]),
        ("a | any of (b)\nprior { conditionals ~ k2; a | b ~ beta(2, 1) }", []),
    ],
)
def test_faults_in_a_choice(text, expected):
    assert codes("variable a, b, c : bool\n" + text) == expected


def test_work_that_needs_one_graph_refuses_a_family():
    model = bnlang.loads(
        "variable a, b : bool\na | any of (b)\ncounts a, b { true, true -> 9; false, false -> 9 }"
    ).model()
    for work in (lambda: model.sample(1), lambda: model.query("a"), lambda: model.independent("a", "b")):
        assert "family" in fault_of(work).message
    assert model.fit().edges == [("b", "a")]
