"""Statements with `any of` or `at most`, which make a model a family."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial

from bnlang.compiler.context import Context
from bnlang.compiler.cpds import Definition, compile_statement
from bnlang.diagnostics import Span
from bnlang.diagnostics.record import AbandonedError, each
from bnlang.model.choices import Options, ParentChoices, Parents
from bnlang.model.cpd import CPD
from bnlang.syntax import tree
from bnlang.syntax.names import name_node


def has_choices(statement: tree.Cpd) -> bool:
    return any(isinstance(parent, tree.Choice) for parent in statement.parents)


def compile_choices(statement: tree.Cpd, context: Context) -> Iterator[Definition]:
    """Each child's CPD is the one with its fixed parents alone. A child among its own candidates is passed over."""
    plain = tuple(parent for parent in statement.parents if not isinstance(parent, tree.Choice))
    definitions = compile_statement(replace(statement, parents=plain, form=None), context)
    try:
        groups = _read_groups(statement, dict(definitions[0].parents) if definitions else {}, context)
    except AbandonedError:
        yield from (replace(definition, cpd=None) for definition in definitions)
        return
    for definition in definitions:
        if (cpd := definition.cpd) and cpd.written:
            context.expander.spend(sum(len(group.variables) for group in groups), statement.span)
            others = ((tuple(v for v in each if v is not cpd.child), most) for each, most in groups)
            options = tuple(Options(each, min(most, len(each))) for each, most in others if each and most)
            written = replace(cpd.written, parents=statement.parents)
            choices = ParentChoices(cpd.parents, options, partial(_member_cpd, written, copy(context)))
            definition = replace(definition, cpd=replace(cpd, written=written), choices=choices)
        yield definition


def _read_groups(statement: tree.Cpd, seen: dict[str, Span], context: Context) -> list[Options]:
    reporter = context.reporter
    if statement.form is not None:
        help = "remove the form: each choice of parents gets a full table, or a linear Gaussian"
        raise reporter.fault("bad-form", "a variable with a choice of parents has no form", statement.form.span, help)

    def read(choice: tree.Choice) -> Options:
        names = context.expander.all_names(choice.options)
        variables = each(context.variable, names)
        context.need_distinct(seen, names, "the parent", "remove one")
        return Options(tuple(variables), context.expander.integer(choice.most) if choice.most else len(names))

    return each(read, [parent for parent in statement.parents if isinstance(parent, tree.Choice)])


def _member_cpd(statement: tree.Cpd, context: Context, parents: Parents) -> CPD:
    names = tuple(replace(name_node(parent.name), span=statement.span) for parent in parents)
    (definition,) = compile_statement(replace(statement, parents=names), context)
    assert definition.cpd is not None
    return definition.cpd
