"""Gaussian and conditional linear Gaussian networks against closed forms."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from tests.support import fault_of, model_of


class Mixture:
    """Five reals whose lines each depend on one of two switches."""

    def __init__(self, seed):
        chance = np.random.default_rng(seed)
        self.switch = chance.integers(2, size=5)
        self.slopes = (chance.normal(size=(2, 5, 5)) * np.tril(chance.random((5, 5)) < 0.6, -1)).round(3)
        self.offsets, self.sds = chance.normal(size=(2, 5)).round(3), chance.uniform(0.3, 2, (2, 5)).round(3)
        lines = ["variable S0, S1 : {0, 1}; variable X[0..4] : real; S0 ~ [0.3, 0.7]", "S1 | S0 ~ logistic(2 * S0 - 1)"]
        for child, switch in enumerate(self.switch):
            parents = np.flatnonzero(self.slopes[0, child])
            rows = [
                f"{state} -> normal({self.offsets[state, child]}"
                + "".join(f" + {self.slopes[state, child, at]} * X{at}" for at in parents)
                + f", sd: {self.sds[state, child]})"
                for state in (0, 1)
            ]
            head = ", ".join([f"S{switch}", *(f"X{at}" for at in parents)])
            lines.append(f"X{child} | {head} ~ rules {{ S{switch} = {rows[0]}; S{switch} = {rows[1]} }}")
        self.model = model_of("\n".join(lines))

    def parts(self, given):
        """For each pair of states: its joint probability with the findings, and the mean and covariance in it."""
        seen, values = list(given), np.array(list(given.values()))
        for first, second in itertools.product((0, 1), repeat=2):
            own = np.array([first, second])[self.switch], np.arange(5)
            mixing = np.linalg.inv(np.eye(5) - self.slopes[own])
            mean, covariance = mixing @ self.offsets[own], mixing * self.sds[own] ** 2 @ mixing.T
            weight = (0.3, 0.7)[first] / (1 + math.exp((1 - 2 * first) * (2 * second - 1)))
            if seen:
                inner = covariance[np.ix_(seen, seen)]
                gain = covariance[:, seen] @ np.linalg.inv(inner)
                weight *= multivariate_normal(mean[seen], inner).pdf(values)
                mean, covariance = mean + gain @ (values - mean[seen]), covariance - gain @ covariance[seen]
            yield weight, mean, covariance

    def moments(self, given):
        weights, means, covariances = map(np.array, zip(*self.parts(given), strict=True))
        shares = weights / weights.sum()
        mean = shares @ means
        variance = shares @ (covariances.diagonal(0, 1, 2) + (means - mean) ** 2)
        return weights, mean, np.sqrt(np.abs(variance))


@pytest.mark.parametrize("seed", range(12))
def test_mixtures(seed):
    mixture, chance = Mixture(seed), np.random.default_rng(seed)
    order = chance.permutation(5).tolist()
    values = {at: chance.normal() for at in order[: seed % 4]}
    given = {f"X{at}": value for at, value in values.items()}
    weights, means, sds = mixture.moments(values)
    answer = mixture.model.query(given=given)
    assert (answer.method, answer.probability) == ("exact", pytest.approx(weights.sum()))
    assert answer["S0"]["1"] == pytest.approx(weights[2:].sum() / weights.sum())
    for at in range(5):
        assert answer[f"X{at}"] == pytest.approx({"mean": means[at], "sd": sds[at]}, abs=1e-6)
    a, b = order[-2:]
    cells = mixture.model.query("S0", f"X{a}", "S1", f"X{b}", given=given, joint=True).joint
    for cell, (weight, mean, covariance) in zip(cells, mixture.parts(values), strict=True):
        assert cell.probability == pytest.approx(weight / weights.sum())
        assert list(cell.mean.values()) == pytest.approx(mean[[a, b]])
        assert cell.covariance[f"X{a}"][f"X{b}"] == pytest.approx(covariance[a, b], abs=1e-9)
    best = mixture.model.explain(given=given)
    assert 2 * int(best["S0"]) + int(best["S1"]) == weights.argmax()
    assert best[f"X{a}"] == pytest.approx(list(mixture.parts(values))[weights.argmax()][1][a])


@pytest.mark.parametrize("seed", range(6))
def test_rows_with_missing_reals(seed):
    mixture, chance = Mixture(seed), np.random.default_rng(seed)
    cells = np.where(chance.random((8, 5)) < [0.5, 0, 0.5, 1, 0.5], np.nan, chance.normal(size=(8, 5)))
    data = {f"X{at}": cells[:, at] for at in range(5)} | {"S0": [None] * 8, "S1": [None] * 8}
    rows = mixture.model.predict(data).to_dicts()
    for row, predicted, log in zip(cells, rows, mixture.model.log_prob(data), strict=True):
        weights, means, sds = mixture.moments({at: value for at, value in enumerate(row) if not np.isnan(value)})
        assert log == pytest.approx(math.log(weights.sum()))
        for at in (0, 3):
            assert [predicted[f"mean(X{at})"], predicted[f"sd(X{at})"]] == pytest.approx([means[at], sds[at]], abs=1e-6)


SUM = """
    variable X, Y, Total, Double : real
    X ~ normal(1, sd: 3); Y ~ normal(0, sd: 4)
    Total | X, Y ~ exactly(X + Y)
    Double | Total ~ exactly((Total - 1) / 0.5)"""


def test_exact_relations():
    model = model_of(SUM)
    answer = model.query(given={"Total": 6})
    assert answer["X"] == pytest.approx({"mean": 2.8, "sd": 2.4})
    assert answer["Double"] == {"mean": pytest.approx(10), "sd": 0}
    assert answer.log_probability == pytest.approx(norm(1, 5).logpdf(6))
    assert model.query("Y", given={"Double": 10, "X": 0.1})["Y"] == {"mean": pytest.approx(5.9), "sd": 0}
    assert model.query("X", given={"Total": 6, "Double": 10}).log_probability == pytest.approx(answer.log_probability)
    fault = fault_of(model.query, "Y", given={"X": 0, "Total": 6, "Double": 10.001})
    assert (fault.code, fault.message) == ("impossible-evidence", "Total = 6 and Double = 10.001 cannot hold together")


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_a_value_that_is_met_exactly_outweighs_any_density(method):
    model = model_of("""
        variable Buys, Other : bool; variable Spend : real
        Buys ~ bernoulli(0.9)
        Other | Buys ~ exactly(Buys)
        Spend | Buys ~ table { false -> exactly(0); true -> normal(0, sd: 0.001) }""")
    nothing = model.query("Buys", given={"Spend": 0}, method=method, samples=50_000)
    assert (nothing["Buys"]["true"], nothing.probability) == (0, pytest.approx(0.1, rel=0.05))
    assert model.query("Buys", given={"Spend": 0.001}, method=method, samples=1000)["Buys"]["true"] == 1
    forced = model.query("Buys", given={"Spend": 0, "Other": True}, method=method, samples=50_000)
    assert forced.probability == pytest.approx(0.9 * norm(0, 0.001).pdf(0), rel=0.01)


@pytest.mark.parametrize("method", ["exact", "sample"])
@pytest.mark.parametrize("name", ["X", "Total"])
def test_a_density_that_underflows_is_not_called_impossible(name, method):
    fault = fault_of(model_of(SUM).query, "Y", given={name: 1e200}, method=method)
    assert (fault.code, fault.message) == ("no-estimate", f"the density of {name} = 1e+200 is too small to compute")


def test_huge_findings_can_still_conflict_or_be_answered():
    fault = fault_of(model_of(SUM).query, "Y", given={"Total": 1e200, "Double": 1})
    assert fault.message == "Total = 1e+200 and Double = 1 cannot hold together"
    wide = model_of("variable X, Y : real; X ~ normal(0, sd: 1e100); Y | X ~ normal(X, sd: 1e100)")
    assert wide.query("X", given={"Y": 1e105})["X"]["mean"] == pytest.approx(5e104)


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_rounding_does_not_decide_between_classes(method):
    model = model_of("variable A, B : bool; variable X : real; A ~ uniform; B ~ uniform; X | A ~ normal(1 * A, sd: 1)")
    assert model.query("A", given={"X": 1e7}, method=method)["A"]["true"] == 1
    fault = fault_of(model.query, "A", given={"X": 1e20, "B": True}, method=method)
    assert (fault.code, fault.message) == ("no-estimate", "the density of X = 1e+20 is too small to compute")
    answers = model.predict({"X": [1e7, 1e20]}, "A", impossible="blank", method=method)
    assert answers["P(A=true)"].to_list() == [1, None]


def test_a_vague_prior_meets_a_sharp_finding():
    model = model_of("variable X, Y : real; X ~ normal(0, sd: 1e8); Y | X ~ normal(X, sd: 1e-4)")
    assert model.query("X", given={"Y": 5})["X"] == pytest.approx({"mean": 5, "sd": 1e-4}, rel=1e-6)


def test_a_long_series_matches_the_kalman_filter():
    model = model_of("""
        variable S[1..400], Y[1..400] : real
        S1 ~ normal(0, sd: 1)
        for t in 2..400 { S[t] | S[t-1] ~ normal(1.1 * S[t-1], sd: 1) }
        for t in 1..400 { Y[t] | S[t] ~ normal(S[t], sd: 2) }""")
    values = np.random.default_rng(0).normal(size=400) * 30
    mean = variance = log = 0
    for value in values:
        mean, variance = 1.1 * mean, 1.21 * variance + 1
        log += -0.5 * (math.log(2 * math.pi * (variance + 4)) + (value - mean) ** 2 / (variance + 4))
        mean, variance = mean + variance / (variance + 4) * (value - mean), 4 * variance / (variance + 4)
    answer = model.query("S400", given={f"Y{at}": value for at, value in enumerate(values, 1)})
    assert [*answer["S400"].values(), answer.log_probability] == pytest.approx([mean, variance**0.5, log])


def test_curves_of_known_reals_stay_exact():
    model = model_of("""
        variable A, B, Area, Z, W : real; variable Big : bool
        A, B, Z ~ normal(0, sd: 1)
        Area | A, B ~ exactly(A * B)
        Big | Area ~ logistic(Area)
        W | A, Z ~ normal(exp(A) + A * Z, sd: 1)""")
    answer = model.query(given={"A": 2}, do={"B": 0.5}, method="exact")
    assert answer["Big"]["true"] == pytest.approx(1 / (1 + math.exp(-1)))
    assert answer["W"] == pytest.approx({"mean": math.exp(2), "sd": math.sqrt(5)})
    assert fault_of(model.query, "W", method="exact").code == "no-estimate"
