"""Phrases that messages and reports share."""

import math
import unicodedata
from collections.abc import Iterable
lazy from difflib import get_close_matches

_INVISIBLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_LONGEST_EXACT_BITS = 1000


def printable(text: str) -> str:
    """The text with its control characters escaped, so that it cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in _INVISIBLE else char for char in text)


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char))


def padded(text: str, width: int) -> str:
    return text + " " * (width - display_width(text))


def whole(count: int) -> str:
    """A count with thousands separators; one of over 300 digits as a power of ten."""
    if count.bit_length() <= _LONGEST_EXACT_BITS:
        return f"{count:,}"
    return f"about 10^{math.log10(count):.0f}"


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{whole(count)} {noun if count == 1 else many or noun + 's'}"


def listing(items: Iterable[str], joint: str = "and", most: int = 12) -> str:
    """`a, b and c`; a long list ends in the number left out."""
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f"{', '.join(names[:-1])} {joint} {names[-1]}" if len(names) > 1 else "".join(names)


class Suggestion(str):
    """Help that offers one name for another, and keeps both so that a fix can be made from it."""

    word: str
    nearest: str


def did_you_mean(word: str, candidates: Iterable[str], rest: str = "") -> str:
    """A question that offers the nearest candidate, if one is near, and then the rest of the help."""
    by_folded = {candidate.casefold(): candidate for candidate in candidates}
    nearest = get_close_matches(word.casefold()[:100], by_folded, n=1)
    if not nearest:
        return rest
    help = Suggestion(f"did you mean `{by_folded[nearest[0]]}`? {rest}".strip())
    help.word, help.nearest = word, by_folded[nearest[0]]
    return help


def choices(word: str, candidates: Iterable[str], lead: str) -> str:
    """Help for a name that is not among the candidates: the nearest one, then all of them."""
    names = list(candidates)
    return did_you_mean(word, names, f"{lead} {listing(names)}".strip())
