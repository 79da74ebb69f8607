"""Conditions, ranges, loops, sharing and the faults of each."""

from itertools import permutations, product
from random import Random

import numpy as np
import pytest

import bnlang
from bnlang.compiler.expansion import MAX_EXPANSION
from tests.support import codes, diagnostics

HEAD = (
    "variable A, B, Y, Z : bool; variable K : {red, green}; variable O : ordered {low, high}; "
    "variable N : {1, 2, 3}; variable R, S : real; input I : bool\n"
)


def cpd_of(text, child="Y"):
    return bnlang.loads(text).model().cpds[child]


def rule(guard, parents="A, K, O, N, R, S"):
    return f"Y | {parents} ~ rules {{ {guard} -> ?; otherwise -> ? }}"


# ▸ marks the place of the error.
FAULTS = [
    (rule("▸K"), "bad-condition"),
    (rule("▸R"), "bad-condition"),
    (rule("▸R = 1"), "bad-condition"),
    (rule("R in {▸1}"), "bad-condition"),
    (rule("▸max(R, S) = 1"), "bad-condition"),
    (rule("▸R < S"), "bad-condition"),
    (rule("▸2 * R < 1"), "bad-condition"),
    (rule("▸K < green"), "bad-condition"),
    (rule("▸K = O"), "bad-condition"),
    (rule("▸K + 1 > 1"), "bad-condition"),
    (rule("▸1 < 2"), "bad-condition"),
    (rule("▸N + 1"), "bad-condition"),
    (rule("▸A is missing"), "bad-condition"),
    (rule("K in ▸{}"), "bad-condition"),
    (rule("▸mod(N) = 1"), "bad-condition"),
    (rule("▸cuont(A) > 0"), "unknown-name"),
    (rule("N = ▸0"), "unknown-state"),
    (rule("R < ▸1/0"), "bad-number"),
    (rule("R < ▸1e999"), "bad-number"),
    (rule("▸B"), "not-a-parent"),
    (rule("▸Y"), "not-a-parent"),
    (rule("▸Q"), "unknown-variable"),
    ("Y | A, ▸A", "duplicate"),
    ("Y | A ~ ? per A, ▸A", "duplicate"),
    ("Y | A ~ ? per ▸B", "not-a-parent"),
    ("Y | R ~ ? per ▸R", "bad-form"),
    ("▸I | A", "input-has-cpd"),
    ("▸N = 1 | A", "bad-form"),
    ("Y | A, B ~ table { ▸true -> ? }", "bad-form"),
    ("Y | A ~ table { true -> ▸0.5; false -> 0.5 }", "bad-form"),
    ("Y | R ~ table { ▸1 -> ? }", "bad-condition"),
    ("Y | A ~ table { true -> ?; otherwise -> ?; ▸otherwise -> ? }", "rule-overlap"),
    ("Y | A, B ~ tree { A -> ?; ▸B -> ? }", "bad-form"),
    ("Y | A, B ~ tree { A -> ?; ▸not A {} }", "rule-gap"),
    ("Y | A ~ rules first { otherwise -> ?; ▸A -> ? }", "unreachable-rule"),
    ("Y | A ~ rules { A -> 0.5; not A -> ▸[0.5, 0.5] }", "bad-form"),
    ("Y | A ~ rules { A -> 0.5; not A -> ▸0.5 as s }", "bad-form"),
    ("Y | A ~ rules { A -> 0.5; not A -> ▸0.2 }", "bad-sum"),
    ("Y | A ~ rules { A, Y -> 0.1; ▸A, not Y -> 0.8; not A -> 0.5 }", "bad-sum"),
    ("Y | A ~ rules { A -> 0.5; not A -> ▸1.5 }", "bad-probability"),
    ("Y | N ~ ▸exactly(N - 1)", "bad-leaf"),
    ("Y ~ ▸exactly(0.95)", "bad-leaf"),
    ("Y | A ~ rules { A -> ▸exactly(1 + 1); otherwise -> ? }", "bad-leaf"),
    ("variable P = ▸pow(y: 2, x: Column)", "bad-condition"),
    ("Y ~ ? as s; N ~ ▸? as s", "bad-sharing"),
    ("Y ~ [1, 0] as s; Z ~ ▸[0, 1] as s", "bad-sharing"),
    ("Y | A ~ ? per A as s; Z | N ~ ▸? per N as s", "bad-sharing"),
    ("Y ~ ? as s; Z | A ~ table { true -> ▸?; false -> ? } as s", "bad-sharing"),
    ("Y | N ~ table { 1 -> ?; otherwise -> ? } as s; Z | N ~ table { 2 -> ?; otherwise -> ? } as ▸s", "bad-sharing"),
    ("R, S ~ normal(mean: ▸[0], covariance: [[1, 0], [0, 1]])", "bad-leaf"),
    ("R, S ~ normal(mean: [0, 0], covariance: ▸[[1, 2], [2, 1]])", "bad-number"),
    ("▸R, S | A ~ normal(mean: [0, 0], covariance: [[1, 0], [0, 1]])", "bad-leaf"),
    ("variable ▸X[3..1] : bool", "bad-range"),
    ("variable ▸X[-1..1] : bool", "bad-range"),
    ("variable X[▸1.5] : bool", "bad-range"),
    ("variable X[▸t] : bool", "bad-range"),
    (f"variable X[▸{10**15} + {10**15} - {10**15}] : bool", "bad-range"),
    ("variable X[1..2] : bool; " + rule("▸X[1..2]", "X[1..2]"), "bad-range"),
    ("variable X[1..3] : bool; " + rule("any(▸X[1..2] and X[1..3])", "X[1..3]"), "bad-range"),
    ("for t in 1..2 { for ▸t in 1..2 { Y } }", "duplicate"),
    ("for ▸t in 2..1 { Y }", "bad-range"),
    ("for t in 1..2 { ▸Y }", "duplicate"),
    (f"variable ▸X[0..{MAX_EXPANSION + 1}] : bool", "too-large"),
    ("for ▸t in 1..999999999999 { Y }", "too-large"),
    ("for s in 1..1000 { for ▸t in 1..999999 { Y } }", "too-large"),
]


@pytest.mark.parametrize(("text", "code"), FAULTS)
def test_a_fault_gets_one_error_with_its_place_and_a_way_out(text, code):
    (fault,) = (fault for fault in diagnostics(HEAD + text.replace("▸", "")) if fault.severity == "error")
    assert (fault.code, fault.line, fault.column) == (code, 2, text.index("▸") + 1)
    assert fault.help


def test_one_run_reports_every_fault_in_order():
    text = HEAD + "Y | K ~ table {\nred -> [0.5, 0.6]\nblue -> [2, -1]\n}\nZ | A ~ rules { A -> ? }\nA | Z\nB | Q"
    expected = "bad-sum unknown-state bad-probability bad-probability rule-gap cycle unknown-variable"
    assert codes(text) == expected.split()


def test_labels_are_never_positions():
    text = "variable X, Y : {1, 2}\nY | X ~ rules { X = 2 -> {2: 1, 1: 0}; X < 2 -> exactly(1) }"
    assert cpd_of(text).table().tolist() == [[1, 0], [0, 1]]
    (fault,) = diagnostics(text.replace("X = 2", "X = 0"))
    assert "its states are 1 and 2" in fault.help


def test_the_order_of_parents_and_rows_means_nothing():
    random = Random(0)
    domains = {"A": ["false", "true"], "K": ["red", "green"], "N": ["1", "2", "3"]}
    cases = [(dict(zip(domains, values, strict=True)), random.random()) for values in product(*domains.values())]
    for head in permutations(domains):
        rows = [f"{', '.join(case[name] for name in head)} -> bernoulli({p})" for case, p in cases]
        cpd = cpd_of(f"{HEAD}Y | {', '.join(head)} ~ table {{ {'; '.join(random.sample(rows, len(rows)))} }}")
        assert [cpd.prob("true", case) for case, _ in cases] == pytest.approx([p for _, p in cases])


@pytest.mark.parametrize(
    ("leaf", "faults"),
    [
        ("[0.1, 0.2, 0.7]", []),
        ("[1/3, 1/3, 1/3]", []),
        ("[0.3333, 0.3333, 0.3333]", [("bad-sum", "warning")]),
        ("[0.5, 0.49, 0]", [("bad-sum", "error")]),
        ("[-0.2, 1.2, 0]", [("bad-probability", "error")] * 2),
    ],
)
@pytest.mark.parametrize("as_entries", [False, True])
def test_sums(leaf, faults, as_entries):
    entries = "; ".join(f"N = {state} -> {p}" for state, p in enumerate(leaf[1:-1].split(", "), 1))
    text = HEAD + (f"N ~ rules {{ {entries} }}" if as_entries else f"N ~ {leaf}")
    assert [(fault.code, fault.severity) for fault in diagnostics(text)] == faults
    if not codes(text):
        assert cpd_of(text, "N").table().sum() == pytest.approx(1, abs=1e-15)


def test_rounding_does_not_make_less_equal_and_greater_overlap():
    lines = "; ".join(f"0.1 * N {sign} 0.3 -> bernoulli({p})" for sign, p in (("<", 0), ("=", 1), (">", 0.5)))
    assert cpd_of(f"{HEAD}Y | N ~ rules {{ {lines} }}").table()[:, 1].tolist() == [0, 0, 1]


def test_rounding_is_not_confused_with_a_step_between_long_labels():
    text = "variable T : {1000000000, 1000000001}; variable Y : bool\nY | T ~ exactly(T + 0 > 1000000000)"
    assert cpd_of(text).table()[:, 1].tolist() == [0, 1]


def test_the_highest_of_many_ordered_or_real_parents_is_tested_without_a_table():
    text = """
        input O[1..40] : ordered {low, mid, high}; input R[1..40] : real; variable Y : bool
        Y | O[1..40], R[1..40] ~ rules {
          max(O[1..40]) = mid, 0 < min(R[1..40])    -> bernoulli(1)
          max(O[1..40]) != mid or min(R[1..40]) <= 0 -> bernoulli(0)
        }"""
    given = {f"O{i}": "low" for i in range(1, 41)} | {f"R{i}": 1.0 for i in range(1, 41)}
    changes = [{}, {"O7": "mid"}, {"O7": "mid", "O9": "high"}, {"O7": "mid", "R3": 0.0}]
    assert [cpd_of(text).prob("true", given | change) for change in changes] == [0, 1, 0, 0]


def test_a_formula_whose_terms_cancel_is_a_condition_like_any_other():
    assert codes(HEAD + "Y | A, B ~ tree { 0 * A + 0 * B > 0 -> ?; otherwise -> ? }") == ["bad-form"]


def test_a_threshold_belongs_to_one_side():
    (gap,) = diagnostics(HEAD + "Y | R ~ rules { R < 1 -> ?; R > 1 -> ? }")
    assert gap.paste == ("1 <= R <= 1 -> ?",)
    (overlap,) = diagnostics(HEAD + "Y | R ~ rules { R <= 1 -> ?; 1 <= R -> ? }")
    assert overlap.message.endswith("when 1 <= R <= 1")


def test_suggested_lines_quote_what_needs_it():
    text = 'variable "a b" : {"(0, 5]", "or", 01, x}\nvariable Y : bool\nY | "a b" ~ rules { "a b" = x -> ?\n§ }'
    (gap,) = diagnostics(text.replace("§", ""))
    assert cpd_of(text.replace("§", "\n".join(gap.paste))).leaf_count == 2


def test_loops_are_their_statements_written_out():
    text = """
        for i in 1..3 { variable X[i], Y[2 * i - 1] : bool }
        for i in 1..3 { for j in i + 1..3 { variable E[10 * i + j] : bool; E[10 * i + j] | X[i..j] } }
        for t in 2..3 { X[t] | X[t - 1] ~ table { true -> bernoulli(t / 10); false -> ? as step } }
    """
    cpds = bnlang.loads(text).model().cpds
    parents = {name: " ".join(parent.name for parent in cpd.parents) for name, cpd in cpds.items()}
    roots = dict.fromkeys(["X1", "Y1", "Y3", "Y5"], "")
    assert parents == roots | {"X2": "X1", "X3": "X2", "E12": "X1 X2", "E13": "X1 X2 X3", "E23": "X2 X3"}
    assert cpds["X3"].rules[0].leaf.shares.values == (0.7, 0.3)


def test_ranges_in_one_expression_run_together():
    head = "variable Y, P[1..2], Q[1..2] : bool\nY | P[1..2], Q[1..2] ~ exactly("
    ranged, written = cpd_of(head + "any(P[1..2] and Q[1..2]))"), cpd_of(head + "P1 and Q1 or P2 and Q2)")
    assert np.array_equal(ranged.table(), written.table())


def test_whole_forms_are_paired_by_region_and_not_by_line():
    def fitted(second):
        text = f"""
            input A : bool; variable Y, Z : bool
            Y | A ~ table {{ true -> ?; false -> ? }} as f
            Z | A ~ {second} as f
            prior {{ all ~ k2 }}
            counts A, Y, Z {{ true, true, true -> 3; false, false, true -> 1 }}"""
        spec = bnlang.loads(text)
        return spec.model().fit(spec.read()).cpds["Z"].table()[:, 1]

    for second in ["table { true -> ?; false -> ? }", "tree { not A -> ?; otherwise -> ? }"]:
        assert fitted(second) == pytest.approx([2 / 4, 7 / 8])


def test_one_name_on_two_parameters_is_a_warning():
    (warning,) = diagnostics(HEAD + "Y | A ~ table { true -> bernoulli(?p); false -> bernoulli(?p) }")
    assert (warning.code, warning.severity) == ("repeated-parameter", "warning")
