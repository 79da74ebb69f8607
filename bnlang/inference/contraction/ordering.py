"""Greedy orders in which to sum variables out."""

import heapq
import math
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import cycle

Graph = dict[int, set[int]]
Score = Callable[[set[int], Graph, Sequence[int]], tuple[float, float]]
"""How unattractive it is to sum out a variable that has these neighbours."""

_HOPELESS = 30
"""A variable with more neighbours cannot go next, so it is not worth scoring."""


def graph_of(scopes: Iterable[Collection[int]]) -> Graph:
    graph: Graph = {}
    for scope in scopes:
        for variable in scope:
            if variable in graph:
                graph[variable].update(scope)
            else:
                graph[variable] = set(scope)
    for variable, neighbours in graph.items():
        neighbours.discard(variable)
    return graph


def smallest_result(neighbours: set[int], graph: Graph, sizes: Sequence[int]) -> tuple[float, float]:
    return math.prod(map(sizes.__getitem__, neighbours)), 0


def fewest_new_links(neighbours: set[int], graph: Graph, sizes: Sequence[int]) -> tuple[float, float]:
    links = sum(map(len, map(neighbours.difference, map(graph.__getitem__, neighbours)))) - len(neighbours)
    return links, math.prod(map(sizes.__getitem__, neighbours))


def lightest_new_links(neighbours: set[int], graph: Graph, sizes: Sequence[int]) -> tuple[float, float]:
    size = sizes.__getitem__
    links = sum([size(other) * (sum(map(size, neighbours - graph[other])) - size(other)) for other in neighbours])
    return links, math.prod(map(size, neighbours))


def scores() -> Iterator[Score]:
    """The plain rules, and then the same with seeded noise, without end."""
    plain = (fewest_new_links, smallest_result, lightest_new_links)
    yield from plain
    noise = random.Random(0).random
    for score in cycle(plain):

        def shaken(
            neighbours: set[int], graph: Graph, sizes: Sequence[int], score: Score = score
        ) -> tuple[float, float]:
            first, second = score(neighbours, graph, sizes)
            # A score above 0 has the neighbours scored again at once, and the fresh noise finds better orders.
            return 1 + first * (1 + 2 * noise()), second * (1 + 2 * noise())

        yield shaken


def elimination_order(graph: Graph, sizes: Sequence[int], kept: Collection[int], score: Score) -> list[int]:
    """Every variable but those kept. The graph is used up."""

    def rank(variable: int) -> tuple[float, float, int]:
        neighbours = graph[variable]
        if len(neighbours) > _HOPELESS:
            return math.inf, len(neighbours), variable
        return *score(neighbours, graph, sizes), variable

    ranks = {variable: rank(variable) for variable in graph if variable not in kept}
    heap = sorted(ranks.values())
    order: list[int] = []
    stale: list[int] = []
    while ranks:
        # A variable that adds no link is never a bad choice, so scoring the others again can wait.
        if heap[0][0]:
            for other in filter(ranks.__contains__, dict.fromkeys(stale)):
                ranks[other] = rank(other)
                heapq.heappush(heap, ranks[other])
            stale.clear()
        best = heapq.heappop(heap)
        variable = best[2]
        if ranks.get(variable) is not best:
            continue
        if best[0] == math.inf:
            return [*order, *sorted(ranks, key=ranks.__getitem__)]
        del ranks[variable]
        order.append(variable)
        neighbours = graph.pop(variable)
        for other in neighbours:
            around = graph[other]
            around |= neighbours
            around -= {other, variable}
        # Variables two links away may have gained too. Leaving them be is much quicker, and costs little.
        stale += neighbours
    return order


def parts_of(graph: Graph, without: Collection[int]) -> list[set[int]]:
    """The connected parts that are left when some variables are taken out."""
    seen, parts = set(without), []
    for start in graph:
        if start not in seen:
            seen.add(start)
            part = [start]
            for variable in part:
                fresh = graph[variable] - seen
                seen |= fresh
                part += fresh
            parts.append(set(part))
    return parts
