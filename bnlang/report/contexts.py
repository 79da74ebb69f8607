"""What `show` says of each CPD's context-specific independencies."""

from collections.abc import Iterator

from bnlang.diagnostics.wording import listing
from bnlang.model.network import Network
from bnlang.report.document import Block, Heading, Paragraph, Table
lazy from bnlang.model.contexts import Contexts, contexts_in

_MOST_SHOWN = 10
_MOST_NAMES = 8


def _by_child(network: Network) -> dict[str, Contexts]:
    return contexts_in(network)


def blocks(network: Network) -> Iterator[Block]:
    rows: list[tuple[str, ...]] = []
    unfinished = []
    for name, (found, is_complete) in _by_child(network).items():
        for index, (context, ignored) in enumerate(found[:_MOST_SHOWN]):
            names = listing((parent.name for parent in ignored), most=_MOST_NAMES)
            rows.append((name if index == 0 else "", context, names))
        if len(found) > _MOST_SHOWN:
            rows.append(("", f"and {len(found) - _MOST_SHOWN} more, which --json lists", ""))
        if not is_complete:
            unfinished.append(name)
    if rows:
        yield Heading("Context-specific independencies")
        yield Table(("variable", "when", "does not depend on"), rows, "<<<")
    if unfinished:
        yield Paragraph(f"The search for contexts stopped at its limit for {listing(unfinished)}.")


def to_json(network: Network) -> dict[str, dict[str, object]]:
    """The keys for each CPD's entry."""
    return {
        name: {
            "independencies": [
                {"context": context, "independent_of": [parent.name for parent in ignored]}
                for context, ignored in found
            ],
            "independencies_truncated": not is_complete,
        }
        for name, (found, is_complete) in _by_child(network).items()
    }
