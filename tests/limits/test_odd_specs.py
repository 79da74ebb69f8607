import pytest

import bnlang
from tests.support import diagnostics, fault_of, run


def test_a_gap_in_a_table_with_a_real_parent():
    [fault] = diagnostics("variable A, Y : bool\nvariable X : real\nY | A, X ~ table {\n  true, * -> ?\n}")
    assert "false, * -> ?" in fault.render(False)


@pytest.mark.parametrize("spelling", ["table", "tree", "rules"])
def test_a_formula_with_no_value_is_not_written_as_numbers(spelling):
    model = bnlang.loads("variable A, Y : bool\nY | A ~ logistic(A / A)").model()
    assert fault_of(model.to_text, spelling).code == "bad-number"


def test_a_log_likelihood_that_overflows_is_no_warning(tmp_path):
    (tmp_path / "sure.bn").write_text("variable A : bool\nA ~ logistic(1e308)\ncounts A {\n  false -> 9\n}\n")
    assert "Warning" not in run("compare", tmp_path / "sure.bn").err


def test_an_estimate_that_overflows_is_refused(tmp_path):
    (tmp_path / "wide.bn").write_text("variable X : real\nX ~ normal(0, sd: 1e150)\n")
    assert "error[no-estimate]" in run("query", tmp_path / "wide.bn", "--method", "sample").err


def test_a_report_on_models_that_differ_only_in_latent_variables(tmp_path):
    models = "model a {\n  X ~ normal(0, sd: 1)\n}\nmodel b {\n  X ~ normal(1, sd: 1)\n}\n"
    (tmp_path / "unseen.bn").write_text(f"variable A : bool\nlatent X : real\n{models}counts A {{\n  true -> 3\n}}\n")
    assert run("compare", tmp_path / "unseen.bn", "-o", tmp_path / "report.html").status == 0
