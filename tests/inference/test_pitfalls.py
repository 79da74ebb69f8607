"""Faults that other tools are known for, and the limits."""

import math
import random
import tracemalloc

import pytest

from tests.support import fault_of, model_of


def test_states_are_labels_and_not_positions():
    model = model_of("variable X, Y : {1, 2}; X ~ uniform; Y | X ~ exactly(X)")
    assert model.query("Y", given={"X": 2})["Y"] == {"1": 0, "2": 1}
    assert model.predict({"X": [2, 1]}, "Y")["Y"].to_list() == ["2", "1"]
    fault = fault_of(model.query, "Y", given={"X": 0})
    assert (fault.code, "1 and 2" in fault.help) == ("unknown-state", True)


@pytest.mark.parametrize("method", ["auto", "sample"])
def test_impossible_findings_are_named_whatever_is_asked(method):
    model = model_of("variable A, B, C, D[1..50] : {0, 1}; A, C, D[1..50] ~ uniform; B | A ~ exactly(A)")
    given = {"A": 0, "B": 1} | {f"D{index}": 1 for index in range(1, 51)}
    fault = fault_of(model.query, "C", given=given, method=method)
    assert (fault.code, fault.message) == ("impossible-evidence", "A = 0 and B = 1 cannot hold together")
    assert fault_of(model.explain, given=given).code == "impossible-evidence"
    assert fault_of(model.query, given={"B": 1}, do={"A": 0}).message == "the finding B = 1 is impossible when A = 0"


def test_findings_that_conflict_through_thresholds_on_a_hidden_real():
    model = model_of("""
        variable T : real
        variable Cold, Hot, Fan : bool
        T ~ normal(20, sd: 5)
        Cold | T ~ exactly(T < 10)
        Hot | T ~ rules { T > 30 -> bernoulli(0.9); otherwise -> exactly(false) }
        Fan | T ~ logistic(T - 20)""")
    fault = fault_of(model.query, "T", given={"Cold": True, "Hot": True, "Fan": True})
    assert (fault.code, fault.message) == ("impossible-evidence", "Cold = true and Hot = true cannot hold together")


SIGNS = """
    variable Class, Sign[1..2001] : bool
    Class ~ uniform
    Sign[1..2001] | Class ~ table { true -> bernoulli(0.7); false -> bernoulli(0.3) }"""


@pytest.mark.parametrize("is_on", [lambda at: at % 2 == 1, lambda at: at <= 1001], ids=["alternating", "in two runs"])
def test_thousands_of_findings_do_not_underflow(is_on):
    model, given = model_of(SIGNS), {f"Sign{at}": is_on(at) for at in range(1, 2002)}
    answer = model.query("Class", given=given)
    assert answer["Class"]["true"] == pytest.approx(0.7)
    assert answer.log_probability == pytest.approx(-1561.340895, abs=1e-6)
    assert model.explain(given=given)["Class"] == "true"
    estimate = model.query("Class", given=given, method="sample", samples=2000)
    assert estimate["Class"]["true"] == pytest.approx(0.7, abs=0.05)


def test_findings_that_pull_hard_against_each_other_through_a_copy():
    model = model_of("""
        variable A, B, Left[1..3], Right[1..3] : bool
        A ~ bernoulli(0.25)
        B | A ~ exactly(A)
        Left[1..3] | A ~ table { true -> bernoulli(0.5); false -> bernoulli(1e-200) }
        Right[1..3] | B ~ table { false -> bernoulli(0.5); true -> bernoulli(1e-200) }""")
    answer = model.query("B", given={f"{side}{at}": True for side in ("Left", "Right") for at in (1, 2, 3)})
    assert answer["B"]["true"] == pytest.approx(0.25)
    assert answer.log_probability == pytest.approx(3 * math.log(0.5e-200))


def test_thousands_of_hidden_variables_do_not_overflow():
    model = model_of("""
        variable S[1..1100] : bool; input X : real
        S1 ~ uniform
        for t in 2..1100 { S[t] | S[t-1], X ~ logistic(0.01 * X * S[t-1]) }""")
    assert model.query("S1100", given={"X": 0})["S1100"]["true"] == pytest.approx(0.5)


def web(form, causes=60, effects=120):
    """Effects of three causes each, which tie all the causes together once they are observed."""
    chance = random.Random(0)
    parents = [[f"C{at}" for at in chance.sample(range(1, causes + 1), 3)] for _ in range(effects)]
    lines = [f"E{at} | {', '.join(each)} ~ {form.format(*each)}" for at, each in enumerate(parents, 1)]
    head = f"variable C[1..{causes}], E[1..{effects}] : bool\nC[1..{causes}] ~ bernoulli(0.5)\n"
    return model_of(head + "\n".join(lines)), parents


def test_a_question_that_cannot_fit_is_refused_before_memory_is_taken():
    model, _ = web("logistic(0.1 * {} + 0.2 * {} - 0.3 * {})", 100, 200)
    given = {f"E{at}": True for at in range(1, 201)}
    tracemalloc.start()
    fault = fault_of(model.query, "C1", given=given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (fault.code, "of memory" in fault.message, "--method sample" in fault.help) == ("too-large", True, True)
    assert peak < 50e6
    assert model.query("C1", given=given, method="sample", samples=5000).method == "sample"


def test_what_a_question_does_not_need_is_pruned():
    model, _ = web("noisy_or({}: 0.5, {}: 0.5, {}: 0.5)", 100, 200)
    answer = model.query()
    assert [answer[f"E{at}"]["false"] for at in range(1, 201)] == pytest.approx([0.75**3] * 200)


def test_zeros_settle_variables_and_cut_their_links():
    model, parents = web("exactly({} or {} or {})", 100, 200)
    given = {f"E{at}": False for at in range(1, 201)}
    assert model.query("C1", given=given).probability == pytest.approx(
        0.5 ** len(set().union(*parents)), rel=1e-9, abs=0
    )
    fault = fault_of(model.query, given=given | {parents[7][0]: True})
    assert (fault.code, fault.message.count("=")) == ("impossible-evidence", 2)


def test_absent_effects_of_noisy_ors_leave_their_causes_independent():
    model, parents = web("noisy_or({}: 0.5, {}: 0.5, {}: 0.5)", 100, 200)
    answer = model.query("C1", given={f"E{at}": False for at in range(1, 201)})
    odds = 0.5 ** sum("C1" in each for each in parents)
    assert answer["C1"]["true"] == pytest.approx(odds / (1 + odds))


def test_only_the_inputs_and_numbers_that_matter_are_needed():
    model = model_of("input I : bool; variable A, B, C : bool; A ~ bernoulli(0.2); B | A, I ~ exactly(A and I); C | A")
    assert model.query("A")["A"]["true"] == pytest.approx(0.2)
    assert model.query("B", given={"I": True}).log_probability == 0
    assert fault_of(model.query, "B").code == "missing-value"
    assert fault_of(model.query, "C").code == "no-data"
