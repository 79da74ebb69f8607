"""Structure that was spelt out as a table is found again, and the distribution never changes."""

import random
from itertools import product

import pytest

import bnlang
from tests.conversion.models import DISCRETE, assert_same_tables
from tests.support import CORPUS, model_of, needs_corpus, run

DOMAINS = ["bool", "{yes, no}", "{p, q}", "{r, s, t}", "{0, 1, 2}", "{u, v, w, x}", "{only}"]


def through_bif(model, folder):
    model.save(folder / "m.bif")
    return bnlang.load(folder / "m.bif").model()


def family(form, parents="bool", child="bool", head="Y"):
    return model_of(f"variable A, B, C : {parents}; variable Y : {child}; A, B, C ~ uniform; {head} | A, B, C ~ {form}")


LEVELS = "ordered {low, mid, high}"


@pytest.mark.parametrize(
    ("form", "declared"),
    [
        ("exactly(B)", {"parents": "{r, s, t}", "child": "{t, r, s}"}),
        ("exactly(not A)", {}),
        ("exactly(A or not B or C)", {}),
        ("exactly(B and (A or C))", {"parents": "{yes, no}"}),
        ("exactly(A xor B xor C)", {}),
        ("exactly(A = r and (B = s xor C = t))", {"parents": "{r, s, t}"}),
        ("exactly(count(A, B, C) >= 2)", {}),
        ("exactly(count(A, B, C))", {"child": "{0, 1, 2, 3}"}),
        ("exactly(A + C)", {"parents": "{1, 2}", "child": "{2, 3, 4}"}),
        ("exactly(max(A, B, C))", {"parents": LEVELS, "child": LEVELS}),
        ("exactly(min(A, C))", {"parents": LEVELS, "child": LEVELS}),
        ("noisy_or(A: 0.8, not B: 0.4, C: 0.9, leak: 0.01)", {}),
        ("noisy_and(A: 0.8, B: 0.4, C: 0.3)", {}),
        (
            "noisy_or(A in {r, s}: 0.8, B = t: 0.4, C = r: 0.1)",
            {"parents": "{r, s, t}", "child": "{p, q}", "head": "Y = p"},
        ),
        ("noisy_max(A: [0.1, 0.6, 0.3], B: [0.5, 0.5, 0], C: [0.2, 0, 0.8], leak: [0.9, 0.1, 0])", {"child": LEVELS}),
    ],
)
def test_a_formula_or_gate_comes_back_as_it_was_written(form, declared, tmp_path):
    model = family(form, **declared)
    compressed = through_bif(model, tmp_path).compress()
    assert f"{declared.get('head', 'Y')} | A, B, C ~ {form}\n" in compressed.to_text()
    assert_same_tables(compressed, model)


def random_row(chance, size):
    weights = [chance.choice([0, 1, 2, 7, 30]) for _ in range(size - 1)] + [chance.choice([1, 5])]
    chance.shuffle(weights)
    return f"[{', '.join(f'{weight}/{sum(weights)}' for weight in weights)}]"


def random_level(chance, parents, rows):
    """One level of a tree, whose leaves are drawn from a few rows."""
    parent, *others = chance.sample(parents, len(parents))
    states = chance.sample(parent.states, parent.size)
    cut = chance.randint(1, parent.size)
    lines = []
    for group in filter(None, (states[:cut], states[cut:])):
        result = random_level(chance, others, rows) if others and chance.random() < 0.7 else f"-> {chance.choice(rows)}"
        lines.append(f"{parent.name} in {{{', '.join(group)}}} {result}")
    return f"{{ {'; '.join(lines)} }}"


def random_model(chance):
    names = [f"P{index}" for index in range(chance.randint(1, 4))]
    text = "".join(f"variable {name} : {chance.choice(DOMAINS)}; {name} ~ uniform\n" for name in names)
    kind = chance.choice(["tree", "tree", "certain", "noisy_or", "noisy_and", "noisy_max"])
    text += (
        f"variable Y : {chance.choice(DOMAINS[:2] if kind in ('noisy_or', 'noisy_and') else [*DOMAINS[:2], LEVELS])}\n"
    )
    *parents, child = model_of(text).variables.values()
    if kind in ("tree", "certain"):
        rows = [f"exactly({state})" for state in child.states]
        rows = rows if kind == "certain" else [rows[0], *(random_row(chance, child.size) for _ in range(5))]
        form = f"tree {random_level(chance, parents, rows)}"
    else:
        keys = [f"{parent.name} = {state}" for parent in parents for state in parent.states[1:]]
        effects = (
            random_row(chance, child.size) if kind == "noisy_max" else chance.randint(1, 99) / 100 for _ in range(20)
        )
        form = f"{kind}({', '.join(f'{key}: {effect}' for key, effect in zip([*keys, 'leak'], effects, strict=False))})"
    return model_of(f"{text}Y | {', '.join(names)} ~ {form}")


@pytest.mark.parametrize("seed", range(120))
def test_random_structure_is_found_again(seed, tmp_path):
    model = random_model(random.Random(seed))
    compressed = model_of(through_bif(model, tmp_path).compress().to_text())
    assert_same_tables(compressed, model)
    assert compressed.cpds["Y"].parameter_count <= model.cpds["Y"].parameter_count


def test_every_truth_table_of_three_switches_needs_no_parameters():
    cases = list(product(["false", "true"], repeat=3))
    for bits in range(0, 256, 3):
        rows = (f"{', '.join(case)} -> bernoulli({bits >> at & 1})" for at, case in enumerate(cases))
        model = family(f"table {{ {'; '.join(rows)} }}")
        compressed = model.compress()
        assert_same_tables(compressed, model)
        assert compressed.cpds["Y"].parameter_count == 0


@pytest.mark.parametrize("last", ["0.7500001", "0.74999999"])
def test_a_table_that_is_nearly_a_gate_stays_a_table(last):
    rows = "false, false, * -> [1, 0]; false, true, * -> [0.5, 0.5]; true, false, * -> [0.5, 0.5]"
    model = family(f"table {{ {rows}; true, true, * -> bernoulli({last}) }}")
    assert "noisy" not in model.compress().to_text()
    assert_same_tables(model.compress(), model)


def test_a_tiny_probability_is_not_taken_for_zero():
    model = family("table { true, *, * -> [1e-30, 1]; false, true, * -> [0, 1]; otherwise -> [1, 1e-200] }")
    assert_same_tables(model.compress(), model)
    assert model.compress().cpds["Y"].prob("false", {"A": True, "B": True, "C": True}) == pytest.approx(
        1e-30, rel=1e-9, abs=0
    )


def test_names_that_clash_with_the_language_are_safe(tmp_path):
    model = model_of("""
        variable "leak", "not", Y : bool; variable Z : {"leak", z}; "leak", "not" ~ uniform
        Y | "leak", "not" ~ noisy_or("leak": 0.3, "not": 0.6, leak: 0.1)
        Z | "leak" ~ table { true -> [1, 0]; false -> [0.5, 0.5] }
    """)
    assert_same_tables(through_bif(model, tmp_path).compress(), model)


def test_the_report_counts_savings_and_notes_unused_parents(tmp_path):
    family("rules { A and B -> [0.2, 0.8]; otherwise -> [0.6, 0.4] }").save(tmp_path / "m.bif")
    arguments = ("convert", tmp_path / "m.bif", tmp_path / "m.bn", "--compress")
    report = run(*arguments, "--json").json
    assert report["parameters"] == {"before": 11, "after": 5, "saved": 6}
    assert [(cpd["variable"], cpd["saved"], cpd["unused_parents"]) for cpd in report["cpds"]] == [("Y", 6, ["C"])]
    assert "Y on C" in run(*arguments).out


def test_an_import_is_laid_out_with_domains_and_short_numbers(tmp_path):
    states = "type discrete [ 3 ] { absent, moderate, severe };"
    (tmp_path / "m.bif").write_text(
        f"variable A {{ {states} }} variable B {{ type discrete [ 2 ] {{ false, true }}; }} variable C {{ {states} }}"
        "probability ( A ) { table 0.1, 0.2333333, 0.6666666; } probability ( B ) { table 0.7, 0.3; }"
        "probability ( C ) { table 0.3333333, 0.3333333, 0.3333333; }"
    )
    assert bnlang.load(tmp_path / "m.bif").model().compress().to_text() == (
        "domain AbsentModerateSevere = {absent, moderate, severe}\n\n"
        "variable A, C : AbsentModerateSevere\nvariable B : bool\n\n"
        "A ~ [0.1, 0.2333333, 0.6666666]\nB ~ bernoulli(0.3)\nC ~ uniform\n"
    )


def test_a_written_spec_keeps_all_that_is_not_compressed(tmp_path):
    (tmp_path / "m.bn").write_text(
        "# Lamps.\nvariable A, B : bool\nmodel free { B | A }\n"
        "model fixed {\n  B | A ~ table {\n    true -> [0, 1]  # always\n    false -> [1, 0]\n  }\n}\n"
        "prior { all ~ k2 }\n"
    )
    assert run("convert", tmp_path / "m.bn", tmp_path / "out.bn", "--compress").status == 0
    text = (tmp_path / "out.bn").read_text()
    assert all(part in text for part in ("# Lamps.", "model free", "# always\n  B | A ~ exactly(A)", "all ~ k2"))


def test_a_fitted_model_and_a_structured_one_keep_their_numbers():
    model = model_of(DISCRETE)
    assert_same_tables(model.compress(), model)
    fitted = model_of("variable A, B : bool; B | A; counts A, B { true, true -> 3; false, true -> 3 }").fit()
    assert_same_tables(fitted.compress(), fitted)
    assert fitted.compress().parameter_count == 2


@needs_corpus
@pytest.mark.parametrize("name", ["alarm", "child", "win95pts"])
def test_public_networks_keep_their_distribution(name):
    model = bnlang.load(CORPUS / "bif" / f"{name}.bif.gz").model()
    compressed = model.compress()
    assert_same_tables(compressed, model)
    assert compressed.parameter_count < model.parameter_count
