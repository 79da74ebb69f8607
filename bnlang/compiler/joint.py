"""`X, Y ~ normal(mean: [...], covariance: [[...], ...])`, as a linear Gaussian statement for each variable."""

from collections.abc import Iterator, Sequence

import numpy as np

from bnlang.compiler.context import Context
from bnlang.compiler.scope import Scope
from bnlang.diagnostics import NOWHERE, Span
from bnlang.diagnostics.record import each
from bnlang.diagnostics.wording import plural
from bnlang.leaves.linear import ONE, Linear, Term
from bnlang.leaves.reader import split_arguments
from bnlang.model.joint import conditionals
from bnlang.regions.rows import Floats
from bnlang.syntax import tree
from bnlang.syntax.names import number_node
from bnlang.syntax.walk import call, is_word

_USAGE = "X, Y ~ normal(mean: [0, 1], covariance: [[1, 0.5], [0.5, 2]])"


def split_joint(statement: tree.Cpd, context: Context) -> list[tree.Cpd]:
    """Any statement but a joint Gaussian stays as it is."""
    reporter, form = context.reporter, statement.form
    if not (isinstance(form, tree.Outcome) and isinstance(form.leaf, tree.Call) and form.leaf.function == "normal"):
        return [statement]
    if not any(is_word(argument.key, "covariance") for argument in form.leaf.arguments):
        return [statement]
    _, named = split_arguments(reporter, form.leaf, _USAGE, 0, ("mean", "covariance"))
    if statement.parents or form.per or form.name or len(named) < 2:
        message = "a joint Gaussian has a mean and a covariance, and no parents, `per` or `as`"
        raise reporter.fault("bad-leaf", message, statement.span, f"write `{_USAGE}`")
    names = context.expander.all_names(child.name for child in statement.children)
    scope = Scope(context, (), names[0].text, must_be_provable=False)

    def items(node: tree.Expression) -> tuple[tree.Expression, ...]:
        if not isinstance(node, tree.Vector) or len(node.items) != len(names):
            message = f"expected a list of {plural(len(names), 'item')}, one for each variable"
            raise reporter.fault("bad-leaf", message, node.span, f"write `{_USAGE}`")
        return node.items

    mean, *covariance = each(lambda row: each(scope.number, items(row)), [named["mean"], *items(named["covariance"])])
    try:
        return list(linear_statements(names, np.array(mean), np.array(covariance), statement.span))
    except ValueError as error:
        help = "give variances on the diagonal, and equal covariances on both sides that imply valid correlations"
        raise reporter.fault(
            "bad-number", f"this is not a covariance matrix: {error}", named["covariance"].span, help
        ) from None


def linear_statements(
    names: Sequence[tree.Name], mean: Floats, covariance: Floats, span: Span = NOWHERE
) -> Iterator[tree.Cpd]:
    for name, conditional in zip(names, conditionals(mean, covariance), strict=True):
        slopes = [Term(slope, ONE, names[parent]) for parent, slope in conditional.slopes.items()]
        line = Linear((Term(conditional.intercept), *slopes)).spell(None)
        leaf = (
            call("normal", line, variance=number_node(conditional.variance))
            if conditional.variance
            else call("exactly", line)
        )
        form = tree.Outcome(tree.Call(leaf.function, leaf.arguments, span=span), span=span)
        parents = tuple(names[parent] for parent in conditional.slopes)
        yield tree.Cpd((tree.Child(name, span=name.span),), parents, form, span=span)
