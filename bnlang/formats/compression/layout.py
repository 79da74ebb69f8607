"""Lays out a spec that has no layout of its own: shared domains, grouped declarations, and room round each block."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from bnlang.formats.writers.naming import unused
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.names import label_node, name_node
from bnlang.syntax.printer import print_file, text_of

_WIDEST_NAMES = 80
_LONGEST_DOMAIN_NAME = 24
_WORTH_A_NAME = 24
"""The width from which a list of states is given a name, even where one line would declare all its variables."""


def _states(variable: Variable) -> tree.States:
    if variable.is_real or (variable.states == ("false", "true") and not variable.ordered):
        return tree.States(tree.Name("real" if variable.is_real else "bool"))
    members = tree.Braces(tuple(tree.Argument(None, label_node(state)) for state in variable.states))
    return tree.States(members, variable.ordered)


def declaration(variable: Variable) -> tree.Declaration:
    return tree.Declaration("variable", (name_node(variable.name),), _states(variable))


def laid_out(variables: Iterable[Variable], statements: Iterable[tree.Cpd]) -> str:
    sections: list[Sequence[tree.Statement]] = [*_declarations(variables)]
    for is_block, run in groupby(statements, key=lambda statement: isinstance(statement.form, tree.Block)):
        alike = list(run)
        sections += [[statement] for statement in alike] if is_block else [alike]
    return "\n".join(print_file(tree.File(tuple(section))) for section in sections if section)


def _declarations(variables: Iterable[Variable]) -> tuple[list[tree.Domain], list[tree.Declaration]]:
    groups: dict[tree.States, list[Variable]] = defaultdict(list)
    for variable in variables:
        groups[_states(variable)].append(variable)
    domains: list[tree.Domain] = []
    declarations = []
    taken = {"bool", "real", *(variable.name for group in groups.values() for variable in group)}
    for states, group in groups.items():
        lines = list(_lines(group))
        is_repeated = len(lines) > 1 or (len(group) > 1 and len(text_of(states)) >= _WORTH_A_NAME)
        if is_repeated and isinstance(states.members, tree.Braces):
            name = unused(_domain_name(group), taken)
            taken.add(name)
            domains.append(tree.Domain(name_node(name), states))
            states = tree.States(name_node(name))
        declarations += [tree.Declaration("variable", names, states) for names in lines]
    return domains, declarations


def _lines(variables: Iterable[Variable]) -> Iterator[tuple[tree.Name, ...]]:
    line: list[tree.Name] = []
    for variable in variables:
        if line and sum(len(name.text) + 2 for name in line) + len(variable.name) > _WIDEST_NAMES:
            yield tuple(line)
            line = []
        line.append(name_node(variable.name))
    yield tuple(line)


def _domain_name(group: Sequence[Variable]) -> str:
    """After its states, as in `LowNormalHigh`; or else after what its variables' names share, or the first of them."""
    states, names = group[0].states, [variable.name for variable in group]
    after_states = "".join(filter(str.isalnum, "".join(state.title() for state in states)))
    if all(state[0].isalpha() for state in states) and len(after_states) <= _LONGEST_DOMAIN_NAME:
        return after_states
    first, *others = (re.findall(r"[^\W\d_]{2,}", name) for name in names)
    shared = [word for word in first if all(word in other for other in others)]
    return f"{'_'.join(shared) or names[0]}_states"
