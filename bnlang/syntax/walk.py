"""Generic passes over syntax trees."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from bnlang.syntax import tree


def descendants(root: tree.Node) -> Iterator[tree.Node]:
    """The node and every node under it."""
    pending: list[object] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, tree.Node):
            yield item
            pending += [value for field, value in vars(item).items() if field != "span"]
        elif type(item) is tuple:
            pending += item


def rewrite[N: tree.Node](root: N, change: Callable[[tree.Node], tree.Node | None]) -> N:
    """A copy in which each node that `change` answers for is replaced by the answer."""

    def visit(item: Any) -> Any:
        if type(item) is tuple:
            return tuple([visit(part) for part in item])
        if not isinstance(item, tree.Node):
            return item
        return change(item) or replace(item, **{field: visit(value) for field, value in vars(item).items()})

    copy: N = visit(root)
    return copy


def ungrouped(expression: tree.Expression) -> tree.Expression:
    while isinstance(expression, tree.Group):
        expression = expression.inner
    return expression


def is_word(expression: tree.Node | None, word: str) -> bool:
    """Whether this is the bare word, as opposed to a quoted name that is spelt the same."""
    return isinstance(expression, tree.Name) and expression.text == word and not expression.quoted


def call(function: str, *values: tree.Expression, **named: tree.Expression) -> tree.Call:
    arguments = [tree.Argument(None, value) for value in values]
    return tree.Call(function, (*arguments, *(tree.Argument(tree.Name(key), value) for key, value in named.items())))
