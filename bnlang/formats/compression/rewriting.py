"""Puts the smaller forms into a spec, and says what they save."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from bnlang.compiler.front import compile_source
from bnlang.diagnostics import Source, Span
from bnlang.formats.compression.choosing import Choice, choose, is_compressible
from bnlang.formats.compression.layout import laid_out
from bnlang.model.cpd import CPD
from bnlang.model.program import Program
from bnlang.model.spelling import has_unknowns, spell_cpd
from bnlang.syntax import tree
from bnlang.syntax.printer import print_file

type _Place = tuple[Span, tuple[tree.Child, ...]]


class Saving(NamedTuple):
    model: str
    variable: str
    form: str
    before: int
    after: int
    unused_parents: tuple[str, ...]


class Compressed(NamedTuple):
    program: Program
    savings: list[Saving]
    """For each CPD that became smaller, or that has parents on which it does not depend."""


def compress(program: Program) -> Compressed:
    is_bare = _is_bare(program.syntax)
    cpds = list(dict.fromkeys(*network.cpds.values() for network in program.networks.values()))
    written = _own_statements(program.syntax, cpds)
    choices = {cpd: choose(cpd, may_order=is_bare) for cpd in written if is_compressible(cpd)}
    # The statement of an imported table stands in for its numbers, so it is always replaced.
    stand_ins = [cpd for cpd, statement in written.items() if cpd.is_known and has_unknowns(statement)]
    new = {cpd: spell_cpd(cpd, cpd) for cpd in stand_ins if cpd not in choices}
    for cpd, choice in choices.items():
        is_table = cpd.form in ("table", "categorical") and choice.parameters == cpd.parameter_count
        if choice.parameters < cpd.parameter_count or cpd in stand_ins or (is_bare and is_table):
            new[cpd] = choice.statement
    by_place = {_place(written[cpd]): replace(statement, span=written[cpd].span) for cpd, statement in new.items()}
    file = _with_statements(program.syntax, by_place)
    if is_bare:
        ordered = {*choices[cpd].ordered for cpd in new.keys() & choices.keys()}
        variables = (replace(v, ordered=v.ordered or v.name in ordered) for v in program.variables.values())
        text = laid_out(variables, (statement for statement in file.statements if isinstance(statement, tree.Cpd)))
    else:
        text = print_file(file)
    result = compile_source(Source(program.source.name, text), program.folder)
    return Compressed(result, _savings(program, result, choices))


def _is_bare(file: tree.File) -> bool:
    """Whether it is only a network, as an import is, so that laying it out afresh loses nothing of its author's."""

    def is_plain(statement: tree.Statement) -> bool:
        if not isinstance(statement, tree.Declaration):
            return isinstance(statement, tree.Cpd)
        members = statement.states.members
        labels = [argument.value for argument in members.arguments] if isinstance(members, tree.Braces) else []
        is_listed = all(isinstance(each, tree.Name | tree.Number) for each in (*statement.names, *labels))
        return statement.role == "variable" and is_listed

    return not file.comments and all(map(is_plain, file.statements))


def _place(statement: tree.Cpd) -> _Place:
    return statement.span, statement.children


def _own_statements(file: tree.File, cpds: Iterable[CPD]) -> dict[CPD, tree.Cpd]:
    """Those CPDs that have a statement to themselves. One that a loop or several children share is short already."""
    bodies = (each.body if isinstance(each, tree.Model) else (each,) for each in file.statements)
    places = {_place(each) for body in bodies for each in body if isinstance(each, tree.Cpd)}
    return {cpd: cpd.written for cpd in cpds if cpd.written and _place(cpd.written) in places}


def _with_statements(file: tree.File, by_place: Mapping[_Place, tree.Cpd]) -> tree.File:
    def changed(statement: tree.Statement) -> tree.Statement:
        if isinstance(statement, tree.Model):
            return replace(statement, body=tuple(map(changed, statement.body)))
        return by_place.get(_place(statement), statement) if isinstance(statement, tree.Cpd) else statement

    def moved(comment: tree.Comment) -> tree.Comment:
        """The row that a comment stood by is gone, so it goes above the statement."""
        start = next((span.start for span, _ in by_place if span.start < comment.span.start < span.end), None)
        return comment if start is None else tree.Comment(comment.text, Span(start - 1, start), trailing=False)

    return replace(file, statements=tuple(map(changed, file.statements)), comments=tuple(map(moved, file.comments)))


def _savings(old: Program, new: Program, choices: Mapping[CPD, Choice]) -> list[Saving]:
    savings = []
    for model, network in old.networks.items():
        for name, cpd in network.cpds.items():
            if choice := choices.get(cpd):
                result = new.networks[model].cpds[name]
                saving = Saving(
                    model, name, result.form, cpd.parameter_count, result.parameter_count, choice.unused_parents
                )
                if saving.after < saving.before or saving.unused_parents:
                    savings.append(saving)
    return savings
