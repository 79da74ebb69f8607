"""Models to write, and ways to compare them by label."""

import numpy as np

DISCRETE = """
variable Flu, Cold, Fever, Either : bool
variable Season : {winter, spring, summer}
variable Pain : ordered {none, mild, bad}
variable Doctor : {stay, go}
Season ~ [0.5, 0.3, 0.2]
Flu | Season ~ table { winter -> bernoulli(0.3); spring -> bernoulli(0.1); summer -> bernoulli(0.00001) }
Cold ~ bernoulli(1/3)
Fever | Flu, Season, Cold ~ noisy_or(Flu: 0.8, Cold: 0.4, Season = winter: 0.1, Season != summer: 0.05, leak: 0.01)
Pain | Fever, Cold ~ noisy_max(Fever: [0.1, 0.6, 0.3], not Cold: [0.7, 0.2, 0.1], leak: [0.9, 0.1, 0])
Either | Fever, Cold ~ exactly(Fever and not Cold)
Doctor | Pain, Season, Either ~ tree {
  Pain = bad -> [0.1, 0.9]
  otherwise { Either -> [0.4, 0.6]; not Either { Season = winter -> [0.7, 0.3]; otherwise -> [0.95, 0.05] } }
}
"""

GAUSSIAN = """
variable Site : {north, south, east}
variable Wet : bool
variable X, Y, Z : real
Site ~ [0.2, 0.3, 0.5]
Wet ~ bernoulli(0.4)
X ~ normal(-1, sd: 3)
Y | X, Site, Wet ~ rules {
  Site = north, Wet -> normal(1 - 2 * X, sd: 0.5)
  Site != north     -> normal(0.5 * X + 4 * Wet, variance: 9)
  otherwise         -> normal(7, sd: 2)
}
Z | X, Y ~ normal(2 + (X - Y) / 4, sd: 1.5)
"""


def arranged(table, axes, cpd):
    """A table whose axes are these names and labels, in the order of the CPD's own."""
    family = (*cpd.parents, cpd.child)
    assert sorted(axes) == sorted(variable.name for variable in family)
    table = np.reshape(table, [len(labels) for labels in axes.values()])
    table = table.transpose([list(axes).index(variable.name) for variable in family])
    return table[np.ix_(*([list(axes[v.name]).index(state) for state in v.states] for v in family))]


def assert_same_tables(found, wanted):
    assert set(found.cpds) == set(wanted.cpds)
    for name, cpd in wanted.cpds.items():
        other = found.cpds[name]
        table = arranged(other.table(), {v.name: v.states for v in (*other.parents, other.child)}, cpd)
        np.testing.assert_allclose(table, cpd.table(), rtol=1e-9, atol=1e-15, err_msg=name)
        assert np.array_equal(table == 0, cpd.table() == 0), name
