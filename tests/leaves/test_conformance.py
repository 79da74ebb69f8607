"""What every family of leaves must do. A new family or variant adds one row to `FORMS`."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats
from scipy.special import expit, softmax

import bnlang
from bnlang.model.spelling import spell_cpd
from bnlang.syntax import tree
from bnlang.syntax.printer import print_file

PARENTS = {
    "A": ("bool", ["false", "true"]),
    "B": ("{Yes, No}", ["Yes", "No"]),
    "K": ("{k0, k1, k2}", ["k0", "k1", "k2"]),
    "L": ("ordered {low, mid, high}", ["low", "mid", "high"]),
    "M": ("ordered {low, mid, high}", ["low", "mid", "high"]),
    "N": ("{2, 0, 1}", ["2", "0", "1"]),
    "X": ("real", [-1.5, 0.0, 0.5, 2.0]),
    "Z": ("real", [-1.0, 3.0]),
}
MEANINGS = {"false": 0, "true": 1, "No": 0, "Yes": 1, "0": 0, "1": 1, "2": 2}
THREE, LEVELS, REVERSED, PAIR = "{a, b, c}", PARENTS["L"][0], "{on, off}", "{y0, y1}"


class Form(NamedTuple):
    states: str
    parents: str
    form: str
    parameters: int
    expected: Callable
    """From the parents' values: the probabilities in declared order, or a mean and an sd."""
    head: str = "Y"

    @property
    def declarations(self):
        inputs = "".join(f"input {name} : {PARENTS[name][0]}\n" for name in self.parents)
        return f"{inputs}variable {'Y, Twin' if 'Twin' in self.head else 'Y'} : {self.states}\n"

    @property
    def text(self):
        given = f" | {', '.join(self.parents)}" if self.parents else ""
        return f"{self.declarations}{self.head}{given} ~ {self.form}\n"

    @property
    def cases(self):
        grid = product(*(PARENTS[name][1] for name in self.parents))
        return [dict(zip(self.parents, values, strict=True)) for values in grid]

    def wanted(self, case):
        values = SimpleNamespace(**{name: MEANINGS.get(value, value) for name, value in case.items()})
        return np.array(self.expected(values), float)


def on(chance):
    return [1 - chance, chance]


def either(v):
    return 1 - 0.9 * 0.2**v.A * 0.6**v.B


def both(v):
    return 0.9 * 0.2 ** (1 - v.A) * 0.6 ** (1 - v.B)


def highest(*effects):
    """Every combination of the levels that the causes draw."""
    chances = np.zeros(len(effects[0]))
    for levels in product(range(len(chances)), repeat=len(effects)):
        chances[max(levels)] += math.prod(effect[level] for effect, level in zip(effects, levels, strict=True))
    return chances


def graded(v):
    return highest([0.8, 0.15, 0.05], *[[0.1, 0.6, 0.3]] * v.A, *[[0.5, 0, 0.5]] * v.B)


def only(index, size=3):
    return np.eye(size)[index]


def rank(level):
    return PARENTS["L"][1].index(level)


CAUSES = "(A: 0.8, B: 0.4, leak: 0.1)"
GRADED = "noisy_max(A: [0.1, 0.6, 0.3], B: [0.5, 0, 0.5], leak: [0.8, 0.15, 0.05])"
FORMS = {
    "list": Form(THREE, "", "[0.2, 0.3, 1/2]", 2, lambda v: [0.2, 0.3, 0.5]),
    "named": Form(THREE, "", "{c: 0.7, a: 0.3, b: 0}", 2, lambda v: [0.3, 0, 0.7]),
    "uniform": Form(THREE, "", "uniform", 2, lambda v: [1 / 3] * 3),
    "one state": Form("{a}", "A", "?", 0, lambda v: [1]),
    "forced unknown": Form(THREE, "", "[0.2, ?, 0.5]", 2, lambda v: [0.2, 0.3, 0.5]),
    "worth": Form(THREE, "", "[0.2, 0.3, 0.5] worth 20", 2, lambda v: [0.2, 0.3, 0.5]),
    "worth with a zero": Form(THREE, "", "{b: 0, a: 0.4, c: 0.6} worth 5", 1, lambda v: [0.4, 0, 0.6]),
    "table": Form(
        "bool",
        "AB",
        "table { true, No -> [0.1, 0.9]; false, No -> [0.7, 0.3]; true, Yes -> [0.3, 0.7]; false, Yes -> [0.9, 0.1] }",
        4,
        lambda v: on(0.3 + 0.6 * v.A - 0.2 * v.B),
    ),
    "bernoulli": Form("bool", "", "bernoulli(0.8)", 1, lambda v: on(0.8)),
    "bernoulli reversed": Form(REVERSED, "", "bernoulli(0.8)", 1, lambda v: [0.8, 0.2]),
    "bernoulli head": Form(PAIR, "", "bernoulli(0.8)", 1, lambda v: [0.8, 0.2], "Y = y0"),
    "bernoulli of off": Form("bool", "", "bernoulli(0.8)", 1, lambda v: [0.8, 0.2], "Y = false"),
    "bernoulli worth": Form(REVERSED, "", "bernoulli(0.3) worth 20", 1, lambda v: [0.3, 0.7]),
    "exactly a state": Form(THREE, "", "exactly(b)", 0, lambda v: only(1)),
    "exactly xor": Form("bool", "AB", "exactly(A xor B)", 0, lambda v: on(v.A ^ v.B)),
    "exactly nand reversed": Form(REVERSED, "AB", "exactly(nand(A, B))", 0, lambda v: on(v.A & v.B)),
    "exactly head": Form(PAIR, "AK", "exactly(A or K = k1)", 0, lambda v: on(not (v.A or v.K == "k1")), "Y = y0"),
    "exactly a switch": Form(REVERSED, "B", "exactly(B)", 0, lambda v: on(1 - v.B)),
    "exactly a threshold": Form("bool", "XZ", "exactly(X + Z > 0.5)", 0, lambda v: on(v.X + v.Z > 0.5)),
    "exactly a count": Form("{2, 1, 0}", "AB", "exactly(count(A, B))", 0, lambda v: only(2 - v.A - v.B)),
    "exactly a sum": Form("{0, 1, 2, 3}", "AN", "exactly(A + N)", 0, lambda v: only(v.A + v.N, 4)),
    "exactly a label": Form("{high, low, mid}", "L", "exactly(L)", 0, lambda v: only((rank(v.L) + 1) % 3)),
    "exactly max": Form(LEVELS, "LM", "exactly(max(L, M))", 0, lambda v: only(max(rank(v.L), rank(v.M)))),
    "exactly min": Form(LEVELS, "L", "exactly(min(L, mid))", 0, lambda v: only(min(rank(v.L), 1))),
    "exactly real": Form("real", "XZA", "exactly(X * Z - 2 * A)", 0, lambda v: (v.X * v.Z - 2 * v.A, 0)),
    "noisy_or": Form("bool", "AB", f"noisy_or{CAUSES}", 3, lambda v: on(either(v))),
    "noisy_or reversed": Form(REVERSED, "AB", f"noisy_or{CAUSES}", 3, lambda v: on(1 - either(v))),
    "noisy_or head": Form(PAIR, "AB", f"noisy_or{CAUSES}", 3, lambda v: on(1 - either(v)), "Y = y0"),
    "noisy_or of tests": Form(
        "bool", "KX", "noisy_or(K = k1: 1, X > 0: 0.4)", 2, lambda v: on(1 - (v.K != "k1") * 0.6 ** (v.X > 0))
    ),
    "noisy_or worth": Form("bool", "AB", "noisy_or(A: 0.8 worth 9, B: 0.4, leak: 0.1)", 3, lambda v: on(either(v))),
    "noisy_and": Form("bool", "AB", f"noisy_and{CAUSES}", 3, lambda v: on(both(v))),
    "noisy_and reversed": Form(REVERSED, "AB", f"noisy_and{CAUSES}", 3, lambda v: on(1 - both(v))),
    "noisy_and head": Form(PAIR, "AB", f"noisy_and{CAUSES}", 3, lambda v: on(both(v)), "Y = y1"),
    "noisy_max": Form(LEVELS, "AB", GRADED, 6, graded),
    "noisy_max worth": Form(LEVELS, "AB", GRADED.replace("],", "] worth 4,"), 6, graded),
    "noisy_max of numbers": Form(
        "{1, 2, 0}",
        "AB",
        "noisy_max(A: [0.6, 0.3, 0.1], B: {0: 0.5, 1: 0, 2: 0.5}, leak: [0.15, 0.05, 0.8])",
        6,
        lambda v: graded(v)[[1, 2, 0]],
    ),
    "noisy_max of a switch": Form(
        REVERSED, "AB", "noisy_max(A: [0.8, 0.2], B: [0.4, 0.6], leak: [0.1, 0.9])", 3, lambda v: on(1 - either(v))
    ),
    "logistic": Form(
        "bool",
        "XK",
        "logistic(-1 + 1.5 * X + 0.7 * (K = k2))",
        3,
        lambda v: on(expit(-1 + 1.5 * v.X + 0.7 * (v.K == "k2"))),
    ),
    "logistic reversed": Form(REVERSED, "BX", "logistic(B - X / 2)", 2, lambda v: on(expit(v.X / 2 - v.B))),
    "logistic head": Form(PAIR, "N", "logistic(1 - N)", 2, lambda v: on(expit(v.N - 1)), "Y = y0"),
    "logistic product": Form("bool", "AX", "logistic(-A * X + 0.5)", 2, lambda v: on(expit(0.5 - v.A * v.X))),
    "softmax": Form(
        THREE, "X", "softmax(c: 3 * X, a: 0, b: 1 + 2 * X)", 4, lambda v: softmax([0, 1 + 2 * v.X, 3 * v.X])
    ),
    "softmax of two": Form(PAIR, "A", "softmax(y0: 1 - A, y1: A)", 2, lambda v: softmax([1 - v.A, v.A])),
    "normal": Form("real", "X", "normal(1 + 3 * X, sd: 0.5)", 3, lambda v: (1 + 3 * v.X, 0.5)),
    "normal variance": Form("real", "XZ", "normal(X - 2 * Z, variance: 4)", 3, lambda v: (v.X - 2 * v.Z, 2)),
    "normal of terms": Form(
        "real", "BX", "normal(2 - (B - exp(X)) - 1, sd: 1)", 4, lambda v: (1 - v.B + math.exp(v.X), 1)
    ),
    "conditional Gaussian": Form(
        "real",
        "AX",
        "table { true, * -> normal(1 + X, sd: 2); false, * -> normal(-X, sd: 0.5) }",
        5,
        lambda v: (1 + v.X, 2) if v.A else (-v.X, 0.5),
    ),
    "families in regions": Form(
        "bool",
        "KAB",
        f"rules {{ K = k0 -> noisy_or{CAUSES}; K = k1, B -> logistic(1 - 2 * A); otherwise -> exactly(A) }}",
        5,
        lambda v: on(either(v) if v.K == "k0" else expit(1 - 2 * v.A) if v.K == "k1" and v.B else v.A),
    ),
    "threshold": Form(
        REVERSED,
        "X",
        "rules first { X <= 0 -> bernoulli(0.9); X < 2 -> bernoulli(0.4); otherwise -> exactly(off) }",
        2,
        lambda v: on(0.1 if v.X <= 0 else 0.6 if v.X < 2 else 1),
    ),
    "shared gate": Form("bool", "AB", f"noisy_or{CAUSES} as gate", 3, lambda v: on(either(v)), "Twin, Y"),
    "shared logistic": Form(PAIR, "X", "logistic(1 - X) as s", 2, lambda v: on(expit(1 - v.X)), "Twin = y0, Y = y1"),
    "shared tree": Form(
        "real",
        "AB",
        "tree { not A -> normal(0, sd: 1); A { B -> normal(2, sd: 0.5); not B -> normal(-2, sd: 3) } } as module",
        6,
        lambda v: (0, 1) if not v.A else (2, 0.5) if v.B else (-2, 3),
        "Twin, Y",
    ),
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@cache
def model_of(form):
    return bnlang.loads(form.text).model()


def moments(cpd, case):
    """The mass, mean and sd of a density, by quadrature."""
    values = np.linspace(-40, 40, 1601)
    density = np.exp(cpd.log_prob({**case, "Y": values}))
    mass, mean, square = (integrate.trapezoid(density * values**power, values) for power in range(3))
    return mass, mean, math.sqrt(square - mean**2)


def assert_follows(form, cpd, tolerance):
    for case in form.cases:
        wanted = form.wanted(case)
        if not cpd.child.is_real:
            found = [cpd.prob(state, case) for state in cpd.child.states]
            assert math.fsum(found) == pytest.approx(1, abs=1e-12)
            assert found == pytest.approx(wanted, abs=tolerance)
        elif wanted[1]:
            mass, *found = moments(cpd, case)
            assert mass == pytest.approx(1, abs=1e-9)
            assert found == pytest.approx(wanted, abs=4 * tolerance)
            assert cpd.prob(found[0] + 1, case) == pytest.approx(stats.norm.pdf(1, 0, found[1]))
        else:
            assert [cpd.prob(wanted[0] + shift, case) for shift in (0, 0.001)] == [1, 0]


@every_form
def test_probabilities_follow_the_formula_and_sum_to_one(form):
    assert_follows(form, model_of(form).cpds["Y"], 1e-10)


@every_form
def test_parameter_count(form):
    assert model_of(form).cpds["Y"].parameter_count == form.parameters


@pytest.mark.parametrize("name", [name for name, form in FORMS.items() if "real" not in form.declarations])
def test_the_table_has_an_axis_for_each_parent(name):
    form = FORMS[name]
    table = model_of(form).cpds["Y"].table()
    assert table.shape[:-1] == tuple(len(PARENTS[parent][1]) for parent in form.parents)
    np.testing.assert_allclose(table.reshape(-1, table.shape[-1]), list(map(form.wanted, form.cases)), atol=1e-12)


@every_form
def test_samples_fit_the_distribution(form):
    cpd, size = model_of(form).cpds["Y"], 3000
    for seed, case in enumerate(form.cases):
        wanted = form.wanted(case)
        # Small discrete CPDs draw from their table, so the leaf's own sampler is asked as well.
        rows = cpd._encode(case, size=size)
        leaf = cpd.ready().rules[cpd.partition.locate(rows)[0]].leaf
        for values in (sampler(rows, np.random.default_rng(seed)) for sampler in (cpd.draw, leaf.sample)):
            if not cpd.child.is_real:
                counts = np.bincount(values, minlength=cpd.child.size)
                low, high = stats.binom.interval(1 - 1e-5, size, wanted.clip(0, 1))
                assert ((low <= counts) & (counts <= high)).all()
            elif wanted[1]:
                assert stats.kstest((values - wanted[0]) / wanted[1], "norm").pvalue > 1e-4
            else:
                np.testing.assert_allclose(values, wanted[0])


@every_form
def test_fitting_recovers_the_distribution(form):
    model = model_of(form)
    size = 40_000 if {"X", "Z"}.isdisjoint(form.parents) or form.states == "real" else 12_000
    inputs = pl.DataFrame(form.cases).sample(size, with_replacement=True, seed=1) if form.parents else None
    fitted = model.unknown().fit(model.sample(None if form.parents else size, seed=2, inputs=inputs))
    assert fitted.cpds["Y"].is_known
    assert_follows(form, fitted.cpds["Y"], 0.03)
    assert_follows(form, bnlang.loads(fitted.to_text()).model().cpds["Y"], 0.03)


@every_form
def test_a_spelt_leaf_compiles_to_itself(form):
    cpds = model_of(form).cpds.values()
    # Copies count as changed, so each leaf is spelt from its numbers and not from its source.
    copies = [replace(cpd, rules=tuple(replace(rule, leaf=replace(rule.leaf)) for rule in cpd.rules)) for cpd in cpds]
    text = form.declarations + print_file(tree.File(tuple(map(spell_cpd, copies, cpds, strict=True))))
    again = bnlang.loads(text).model().cpds["Y"]
    assert_follows(form, again, 1e-10)
    assert (again.parameter_count, again.is_known) == (form.parameters, model_of(form).cpds["Y"].is_known)


@every_form
@pytest.mark.parametrize("spelling", ["tree", "rules"])
def test_another_spelling_keeps_the_distribution(form, spelling):
    assert_follows(form, bnlang.loads(model_of(form).to_text(spelling)).model().cpds["Y"], 1e-10)
