"""Other tools read what is written, with the same numbers."""

import importlib
import warnings

import numpy as np
import pytest

from tests.conversion.models import DISCRETE, arranged
from tests.support import model_of

MODEL = model_of(DISCRETE)

pytestmark = pytest.mark.filterwarnings("ignore:Setting the shape on a NumPy array:DeprecationWarning:pyagrum")


def peer(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pytest.importorskip(name.partition(".")[0])
        return importlib.import_module(name)


def assert_pyagrum_agrees(model, path):
    network = peer("pyagrum").loadBN(str(path))
    variables = list(model.variables.values())
    for cpd in model.cpds.values():
        table = network.cpt(str(variables.index(cpd.child)) if path.suffix == ".uai" else cpd.child.name)
        if path.suffix == ".uai":
            axes = {variables[int(each)].name: variables[int(each)].states for each in reversed(table.names)}
        else:
            axes = {each: network.variable(each).labels() for each in reversed(table.names)}
        # It reads some formats in single precision.
        np.testing.assert_allclose(arranged(table.toarray(), axes, cpd), cpd.table(), rtol=1e-6)


@pytest.mark.parametrize("ending", ["bif", "bifxml", "net"])
def test_pyagrum_reads_the_same_numbers(ending, tmp_path):
    MODEL.save(path := tmp_path / f"m.{ending}")
    assert_pyagrum_agrees(MODEL, path)


@pytest.mark.parametrize("ending", ["xdsl", "uai"])
def test_pyagrum_reads_a_chain_in_xdsl_and_uai(ending, tmp_path):
    """In these two it takes the first parent as changing fastest, against the formats, so each node has one."""
    model = model_of("""
        variable A : {a, b, c}; variable B, C : bool
        A ~ [0.2, 0.3, 0.5]
        B | A ~ table { a -> [0.1, 0.9]; b -> [0.00001, 0.99999]; c -> [0.6, 0.4] }
        C | B ~ noisy_or(B: 0.8, leak: 0.1)
    """)
    model.save(path := tmp_path / f"m.{ending}", tables=True)
    assert_pyagrum_agrees(model, path)


@pytest.mark.parametrize("ending", ["bif", "xmlbif", "net", "xdsl"])
def test_pgmpy_reads_the_same_numbers(ending, tmp_path):
    MODEL.save(path := tmp_path / f"m.{ending}", tables=True)
    network = getattr(peer("pgmpy.readwrite"), f"{ending.upper()}Reader")(str(path)).get_model()
    for name, cpd in MODEL.cpds.items():
        table = network.get_cpds(name)
        axes = {each: table.state_names[each] for each in table.variables}
        np.testing.assert_allclose(arranged(table.values, axes, cpd), cpd.table(), rtol=1e-13, err_msg=name)


def test_pgmpy_parses_uai(tmp_path):
    """Its `get_model` takes the child as changing slowest, against the format, so the parsed tables are compared."""
    MODEL.save(path := tmp_path / "m.uai")
    tables = peer("pgmpy.readwrite").UAIReader(str(path)).tables
    for (_, values), cpd in zip(tables, MODEL.cpds.values(), strict=True):
        np.testing.assert_allclose(list(map(float, values)), cpd.table().ravel(), rtol=1e-13)
