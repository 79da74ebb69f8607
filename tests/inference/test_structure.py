"""CPDs whose tables could never fit, against closed forms."""

import math
import random

import numpy as np
import pytest
from scipy.stats import binom

from tests.support import fault_of, model_of


def causes(count, form, child="bool", prior=0.3):
    head = f"variable X[1..{count}] : bool\nvariable Y : {child}\nX[1..{count}] ~ bernoulli({prior})\n"
    return model_of(f"{head}Y | X[1..{count}] ~ {form}")


def test_noisy_or_of_a_thousand_different_strengths():
    strengths = np.random.default_rng(0).uniform(0.1, 0.9, 1000).round(6)
    terms = ", ".join(f"X{index}: {strength}" for index, strength in enumerate(strengths, 1))
    model = causes(1000, f"noisy_or({terms}, leak: 0.01)", prior=0.001)
    fails = 1 - 0.001 * strengths
    off = 0.99 * fails.prod()
    answer = model.query(given={"Y": True})
    assert answer.probability == pytest.approx(1 - off)
    posteriors = [answer[f"X{index}"]["true"] for index in range(1, 1001)]
    assert posteriors == pytest.approx(0.001 * (1 - off / fails * (1 - strengths)) / (1 - off))
    assert set(model.explain(given={"Y": False}).values.values()) == {"false"}
    assert set(model.explain(given={"Y": True}).values.values()) == {"false"}
    leakless = causes(1000, f"noisy_or({terms})", prior=0.001).explain(given={"Y": True})
    assert [name for name, state in leakless.values.items() if state == "true"] == [f"X{strengths.argmax() + 1}"]


@pytest.mark.parametrize("seed", range(4))
def test_the_best_set_of_many_weak_causes(seed):
    chance = np.random.default_rng(seed)
    strengths, priors = chance.uniform(0.001, 0.05, 18).round(6), chance.uniform(0.35, 0.51, 18).round(6)
    terms = ", ".join(f"X{index}: {strength}" for index, strength in enumerate(strengths, 1))
    roots = "\n".join(f"X{index} ~ bernoulli({prior})" for index, prior in enumerate(priors, 1))
    model = model_of(f"variable X[1..18], Y : bool\n{roots}\nY | X[1..18] ~ noisy_or({terms})")
    cases = np.arange(1 << 18)[:, None] >> np.arange(18) & 1
    joint = np.exp(cases @ np.log(priors / (1 - priors))) * -np.expm1(cases @ np.log1p(-strengths))
    best = model.explain(given={"Y": True})
    assert [state == "true" for state in best.values.values()] == cases[joint.argmax()].tolist()


def test_noisy_and_and_noisy_max_of_a_thousand():
    both = causes(1000, "noisy_and(X[1..1000]: 0.001, leak: 0.1)").query("Y")
    assert both["Y"]["true"] == pytest.approx(0.9 * (1 - 0.7 * 0.001) ** 1000)
    highest = causes(1000, "noisy_max(X[1..1000]: [0.997, 0.002, 0.001])", "ordered {a, b, c}").query("Y")["Y"]
    assert [highest["a"], 1 - highest["c"]] == pytest.approx([(1 - 0.3 * 0.003) ** 1000, (1 - 0.3 * 0.001) ** 1000])


def test_the_best_explanation_of_a_wide_noisy_or_sums_over_which_cause_acted():
    best = causes(100, "noisy_or(X[1..100]: 0.01)", prior=0.45).explain(given={"Y": True})
    scores = [(0.45 / 0.55) ** count * (1 - 0.99**count) for count in range(101)]
    assert list(best.values.values()).count("true") == np.argmax(scores) > 1


MAJORITIES = [
    "exactly(count(X[1..61]) >= 31)",
    "rules { count(X[1..61]) >= 31 -> exactly(true); count(X[1..61]) < 31 -> exactly(false) }",
    f"exactly({' + '.join(f'X{index}' for index in range(1, 62))} > 30.5)",
]


@pytest.mark.parametrize("form", MAJORITIES, ids=["count", "rules", "sum"])
def test_majority_of_61(form):
    model = causes(61, form, prior=0.45)
    answer = model.query("X7", given={"Y": True})
    assert answer.probability == pytest.approx(binom.sf(30, 61, 0.45))
    assert answer["X7"]["true"] == pytest.approx(0.45 * binom.sf(29, 60, 0.45) / binom.sf(30, 61, 0.45))
    assert list(model.explain(given={"Y": True}).values.values()).count("true") == 31
    known = {f"X{index}": index <= 20 for index in range(1, 31)}
    assert model.query("Y", given=known)["Y"]["true"] == pytest.approx(binom.sf(10, 31, 0.45))


def test_majority_of_voters_who_share_a_cause():
    model = model_of("""
        variable Mood, X[1..61], Y : bool
        Mood ~ bernoulli(0.2)
        X[1..61] | Mood ~ table { true -> bernoulli(0.6); false -> bernoulli(0.4) }
        Y | X[1..61] ~ exactly(count(X[1..61]) >= 31)""")
    glad, sad = 0.2 * binom.sf(30, 61, 0.6), 0.8 * binom.sf(30, 61, 0.4)
    assert model.query("Mood", given={"Y": True})["Mood"]["true"] == pytest.approx(glad / (glad + sad))


def test_a_sum_of_500_switches_is_binomial():
    model = causes(500, "exactly(count(X[1..500]))", f"{{{', '.join(map(str, range(501)))}}}")
    assert list(model.query("Y")["Y"].values()) == pytest.approx(binom.pmf(range(501), 500, 0.3), rel=1e-6, abs=1e-200)
    assert model.query("X9", given={"Y": 499})["X9"]["true"] == pytest.approx(499 / 500)


def test_parity_logistic_and_normal_over_many_switches():
    odd = causes(99, f"exactly({' xor '.join(f'X{index}' for index in range(1, 100))})", prior=0.01)
    assert odd.query("Y")["Y"]["true"] == pytest.approx((1 - 0.98**99) / 2)
    counts = np.arange(81)
    shares = binom.pmf(counts, 80, 0.3)
    logistic = causes(80, "logistic(-2 + 0.1 * X[1..80])").query("Y")
    assert logistic["Y"]["true"] == pytest.approx(shares @ (1 / (1 + np.exp(2 - 0.1 * counts))))
    normal = causes(80, "normal(1 + 2 * X[1..80], sd: 3)", "real").query("Y")
    assert normal["Y"] == pytest.approx({"mean": 49, "sd": math.sqrt(9 + 4 * 80 * 0.21)})


def test_wide_logistic_with_a_few_cells_missing_in_each_row():
    weights = np.random.default_rng(1).normal(size=60).round(9)
    model = causes(60, f"logistic({' + '.join(f'{w} * X{index}' for index, w in enumerate(weights, 1))})")
    cells = np.random.default_rng(2).random((60, 60)) < 0.3
    data = {f"X{at + 1}": [None if row == at else bool(cells[row, at]) for row in range(60)] for at in range(60)}
    without = (cells * ~np.eye(60, dtype=bool)) @ weights
    expected = 0.7 / (1 + np.exp(-without)) + 0.3 / (1 + np.exp(-without - weights))
    assert model.predict(data, "Y")["P(Y=true)"].to_list() == pytest.approx(expected)
    assert fault_of(model.query, "Y").code == "too-large"


def tangled_boxes(count, seed):
    """Disjoint boxes that cover all cases, and whose paths test 64 parents in no common order."""
    chance, boxes = random.Random(seed), [{}]
    while len(boxes) < count:
        box = boxes.pop(chance.randrange(len(boxes)))
        parent = chance.choice([index for index in range(1, 65) if index not in box])
        boxes += [{**box, parent: False}, {**box, parent: True}]
    return [(box, round(chance.random(), 3)) for box in boxes]


def scattered_boxes(count, seed):
    """Disjoint boxes that leave most cases out, and that no parent splits evenly."""
    chance, boxes = random.Random(seed), []
    while len(boxes) < count:
        box = {parent: chance.random() < 0.5 for parent in chance.sample(range(1, 65), 24)}
        if all(any(other.get(parent, on) != on for parent, on in box.items()) for other in boxes):
            boxes.append(box)
    return [(box, round(chance.random(), 3)) for box in boxes]


def rules_of(boxes, rest):
    lines = [
        f"{', '.join('not ' * (not on) + f'X{at}' for at, on in box.items())} -> bernoulli({p})" for box, p in boxes
    ]
    return "rules {\n" + "\n".join(lines + [f"otherwise -> bernoulli({rest})"] * (rest is not None)) + "\n}"


def chance_of_y(boxes, rest, on):
    """`on` gives each parent's chance of being true."""
    shares = [math.prod(on[at] if state else 1 - on[at] for at, state in box.items()) for box, _ in boxes]
    return sum(share * p for share, (_, p) in zip(shares, boxes, strict=True)) + (1 - sum(shares)) * (rest or 0)


@pytest.mark.parametrize(
    ("boxes", "rest"),
    [(tangled_boxes(200, 1), None), (tangled_boxes(1000, 2), None), (scattered_boxes(150, 3), 1e-9)],
    ids=["200 rules", "1000 rules", "scattered"],
)
def test_rules_over_64_independent_parents(boxes, rest):
    model, on = causes(64, rules_of(boxes, rest)), dict.fromkeys(range(1, 65), 0.3)
    answer = model.query(given={"Y": True, "X2": True})
    total = chance_of_y(boxes, rest, on | {2: 1})
    assert answer.probability == pytest.approx(0.3 * total, rel=1e-9)
    for at in (1, 30, 64):
        assert answer[f"X{at}"]["true"] == pytest.approx(0.3 * chance_of_y(boxes, rest, on | {2: 1, at: 1}) / total)


def test_rules_over_64_parents_with_a_common_cause():
    boxes = tangled_boxes(300, 4)
    model = model_of(f"""
        variable Mood, X[1..64], Y : bool
        Mood ~ uniform
        X[1..64] | Mood ~ table {{ true -> bernoulli(0.9); false -> bernoulli(0.2) }}
        Y | X[1..64] ~ {rules_of(boxes, None)}""")
    glad, sad = (chance_of_y(boxes, None, dict.fromkeys(range(1, 65), on)) for on in (0.9, 0.2))
    assert model.query("Mood", given={"Y": True})["Mood"]["true"] == pytest.approx(glad / (glad + sad))


def test_a_decision_list_over_parents_that_form_a_chain():
    lines = "\n".join(f"X{index} -> bernoulli({index / 200})" for index in range(1, 101))
    model = model_of(f"""
        variable X[1..100], Y : bool
        X1 ~ bernoulli(0.02)
        for t in 2..100 {{ X[t] | X[t-1] ~ table {{ true -> bernoulli(0.9); false -> bernoulli(0.02) }} }}
        Y | X[1..100] ~ rules first {{ {lines}\notherwise -> bernoulli(0) }}""")
    expected = sum(0.98 ** (index - 1) * 0.02 * index / 200 for index in range(1, 101))
    assert model.query("Y")["Y"]["true"] == pytest.approx(expected)


def test_overlapping_rules_in_priority_order():
    chance = random.Random(0)
    triples = [chance.sample(range(1, 65), 3) for _ in range(24)]
    lines = [f"X{a}, X{b}, X{c} -> bernoulli({at / 24})" for at, (a, b, c) in enumerate(triples)]
    model = causes(64, "rules first {\n" + "\n".join(lines) + "\notherwise -> bernoulli(0.5) }")
    exact, estimate = model.query("Y"), model.query("Y", method="sample", samples=200_000)
    assert exact["Y"]["true"] == pytest.approx(estimate["Y"]["true"], abs=4 * estimate.standard_errors["Y"]["true"])


def test_wide_rules_that_also_test_a_known_real():
    model = model_of("""
        variable X[1..40], Y : bool
        input Age : real
        X[1..40] ~ bernoulli(0.1)
        Y | X[1..40], Age ~ rules first {
          Age < 18 -> bernoulli(0)
          count(X[1..40], Age >= 65) >= 5 -> noisy_or(X[1..40]: 1)
          otherwise -> bernoulli(0)
        }""")
    predicted = model.predict({"Age": [10, 18, 65]}, "Y")["P(Y=true)"]
    assert predicted.to_list() == pytest.approx([0, binom.sf(4, 40, 0.1), binom.sf(3, 40, 0.1)])
