"""Words for a syntax error, from the tokens around it and the set that the parser would have accepted."""

import re
from dataclasses import dataclass

from lark import Token

from bnlang.diagnostics import Reporter, Span
from bnlang.diagnostics.wording import did_you_mean, listing
from bnlang.syntax.builder import span_of
from bnlang.syntax.names import RESERVED

STATEMENTS = ("variable", "input", "latent", "domain", "model", "prior", "counts", "data", "for")
_CLOSER = {"(": ")", "[": "]", "{": "}"}
_PUNCTUATION = {
    "ARROW": "`->`",
    "COLON": "`:`",
    "BAR": "`|`",
    "TILDE": "`~`",
    "DOTS": "`..`",
    "OPEN_BRACE": "`{`",
    "COMMA": "`,`",
    "CLOSE_PAREN": "`)`",
    "CLOSE_BRACKET": "`]`",
    "CLOSE_BRACE": "`}`",
    "_END": "the end of the line",
}
_OTHER_WORDS = {
    "EQUALS": "`=`",
    "_IN": "`in`",
    "_OF": "`of`",
    "MISSING": "`missing`",
    "NUMBER": "a number",
    "OPEN_PAREN": "`(`",
}
_STRAY_HELP = {
    '"': "close the quotes on the same line",
    "%": "write a probability as a fraction of 1: `0.8` for 80%",
    "&": "write `and`",
    "!": "write `not`",
    "^": "write a power as `pow(x, 2)`",
    ".": "give a number a digit after its point, `1.0`, and quote a name that starts or ends in one",
    "…": "put a probability here",
    "→": "write `->`",
    "≤": "write `<=`",
    "≥": "write `>=`",
    "≠": "write `!=`",
    **dict.fromkeys("−–—", "write a plain minus sign, `-`"),
    **dict.fromkeys("'`‘’“”„", 'quote a name with straight double quotes: `"like this"`'),
}

# Each pattern reads `Slip.sketch`. The first that matches gives the help, which may quote its groups.
_KNOWN_SLIPS = (
    (r"▸/ [/*]|/ ▸[/*]", "a comment starts with `#`"),
    (r"= ▸=", "write a single `=`"),
    (r"< ▸>", "write `!=`"),
    (r"(= ▸>|▸= >).* ->", "write `>=`"),
    (r"= ▸>|▸= >", "write `->` before a leaf, or `>=` to compare"),
    (r"= ▸<", "write `<=`"),
    (r"▸(AND|And|OR|Or|XOR|IN) |(NOT|Not) ▸", "write `and`, `or`, `xor`, `not` and `in` in lower case"),
    (r"^top: ([^{]*|.*} )▸}", "remove this brace: no block is open"),
    (r"^(?:top|model): (\S+) ▸-> (\S+)", r"an edge is written child first: `\2 | \1`"),
    (r"^(?:top|model): (\S+) ▸< - (\S+)", r"an edge is written with a bar: `\1 | \2`"),
    (r"^(?:top|model): [Pp]r? ▸\(", "write the head with no `P( )` around it: `Child | Parent ~ ...`"),
    (r"^\w+: (\S+) ▸: (bool|real|ordered|{ \S+ ,)", r"a declaration starts with its keyword: `variable \1 : ...`"),
    (r"^top: (?:var|node) ▸", "did you mean `variable`?"),
    (r"^(?!top)\w+: (model|prior|domain|counts|data) ▸[^|~,=]", r"`\1` belongs at the top level, outside any `{ }`"),
    (r"▸(?:[=:] )?(table|tree|rules)\b[^|~]*{", r"write `~` before the form: `~ \1`"),
    (r"~ ▸?(\w+ )*▸?{ .*▸->|~ (\w+ )+▸{", "a block starts with `table`, `tree`, `rules` or `rules first`"),
    (r"^\w+: ▸(~|\||->|and|or|xor|per|as) ", r"a line runs on only after an operator: move `\1` to the line above"),
    (r"^tree: .*-> { .*▸", "a branch that opens a level has no arrow: `A = a0 {`"),
    (r"^(table|rules|tree|counts|prior): .*(->|~).* ▸, (↵|}|$)", "remove the comma: lines need none between them"),
    (r"(->|[~|,]) ↵ [^↵]*▸(->|[~|])", r"the line above ends in `\1`, so it runs on into this one: finish it"),
    (r"^(rules|tree): ▸\* ->", "write `otherwise` for the remaining cases"),
    (r"^rules: [^>]*▸{", "rules do not nest: use `tree`, or join the tests with commas"),
    (r"^table: (\S+ , )*\S+ ▸(=|[<>!]=?) ", "a table row lists only states; for tests, use `rules`"),
    (r"^(rules|tree|prior): [^>~]*▸\|", "write `or`"),
    (r" (\S+) is ▸(\S+)", r"write `\1 = \2`"),
    (r"^(?!\w+: for ).* in ▸", "write a set in braces, `in {a, b}`, or a range as `1 <= X < 2`"),
    (r"~ (\( )?[\d.]+ ▸,", "write probabilities in square brackets: `[0.2, 0.8]`"),
    (r"^\w+: (variable|input|latent|domain) .*[:=] (ordered )?{ .*\w (↵ )?▸\w", "separate the states with commas"),
    (r"^\w+: (variable|input|latent|domain) .*[:=] (ordered )?{ [^}]*▸", 'quote a state that holds symbols: `"<5"`'),
    (r"\[[^\]]*\d (↵ )?▸[\d.]", "separate the numbers with commas"),
    (r"\([^)]* \d\S* ▸[^\W\d]", "write a product with `*`, and separate items with `,`"),
    (r"^(?:top|model): [^~]*?(\w+) ▸- (\w+)", r'quote a name that holds a hyphen: `"\1-\2"`'),
    (r"^(top|model): [^~]*\| [^~]*\w ▸\w", "separate parents with commas, and quote a name that holds spaces"),
)
_DECLARATION = "a declaration reads `{} A, B : bool`, or with `real`, a domain or `{{low, high}}` after the colon"
_USAGE = {
    **{role: _DECLARATION.format(role) for role in ("variable", "input", "latent")},
    "domain": "a domain reads `domain Level = {low, high}`",
    "model": "a model reads `model name { ... }` or `model name extends other { ... }`",
    "prior": "a prior block reads `prior { all ~ bdeu(10) }`, perhaps with a name before the brace",
    "counts": "counts read `counts A, B { a0, b0 -> 10 }`",
    "data": 'a data line reads `data "file.csv"` or `data "file.csv" (count: n)`',
    "for": "a loop reads `for t in 1..10 { ... }`",
}
_LINE_USAGE = {
    "table": "a row reads `state, state -> leaf`, with a state for each parent",
    "rules": "a rule reads `condition -> leaf`",
    "tree": "a branch reads `condition -> leaf` or `condition { ... }`",
    "prior": "a prior line reads `target ~ prior` or `child | condition ~ prior`",
    "counts": "a row reads `state, state -> count`",
}
_SKETCHED_TOKENS = 60
_SEARCHED_CHARACTERS = 2000
_HIDDEN_CODE = re.compile(
    # Quotes and plain comments are passed over.
    r'"(?:[^"\\\n]|\\.)*"|#.*|'
    # A `#` in a word or where a value is due, and then an arrow or a bracket that the comment did not open.
    r"(?:[{(,=] *|\b(?=\w))(\w*#(?![\s#])\w*+)(?=[^(\[{\n]*(?:[)\]}]|->))"
)


@dataclass(frozen=True)
class Slip:
    block: str
    """What the statement stands in: `top`, `model`, `table`, `rules`, `tree`, `prior` or `counts`."""
    before: list[Token]
    """The statement's tokens up to the offending one."""
    token: Token
    after: list[Token]
    accepted: set[str]
    unclosed: list[Token]

    @property
    def sketch(self) -> str:
        """The block and the statement, as in `rules: A = ▸= a -> ?`, with ▸ on the slip and ↵ between lines."""
        half = _SKETCHED_TOKENS // 2
        before = self.before[:half] + self.before[half:][-half:]
        words: list[str] = []
        line = None
        for token in (*before, self.token, *self.after[:half]):
            words += ["↵"] if line not in (None, token.line) else []
            words.append("▸" * (token is self.token) + token.value.partition("#")[0].strip()[:40])
            line = token.line
        return f"{self.block}: {' '.join(words)} "


def report_hidden_code(first: Token, last: Token, reporter: Reporter) -> bool:
    """Report a label such as `#ff0000` between these tokens, if one seems to have made a comment of its line."""
    start = span_of(first).start
    end = min(span_of(last).end, start + _SEARCHED_CHARACTERS)
    for match in _HIDDEN_CODE.finditer(reporter.source.text, start, end):
        if match[1]:
            message = "this `#` starts a comment, which hides the rest of the line"
            reporter.add(
                "syntax", message, Span(*match.span(1)), f'quote a name or label that holds one: `"{match[1]}"`'
            )
            return True
    return False


def explain(slip: Slip) -> tuple[str, Span, str]:
    """The message, the place to mark and a way out."""
    token, span = slip.token, span_of(slip.token)
    if token.type == "BROKEN":
        help = _STRAY_HELP.get(token.value, "put a name that holds this character in double quotes")
        return f"unexpected character `{token.value}`", span, help
    if slip.unclosed and token.type in ("_END", "CLOSE_BRACE", "CLOSE_PAREN", "CLOSE_BRACKET"):
        opener = slip.unclosed[-1]
        return f"this `{opener}` is never closed", span_of(opener), f"add `{_CLOSER[opener.value]}`"
    found = f"`{token.value}`"
    if token.type == "_END" and token.value != ";":
        found, span = "the end of the line", Span(span.start, span.start + 1)
    return f"expected {_expected(slip)}, found {found}", span, _help(slip)


def _expected(slip: Slip) -> str:
    accepted = slip.accepted
    if "BROKEN" in accepted:
        return "a new line of this block" if slip.block in _LINE_USAGE else "a statement"
    if "UNKNOWN" in accepted:
        return "a name, a number or a leaf"
    if "NAME" in accepted or "QUOTED" in accepted:
        noun = "a name" if "NAME" in accepted else "a file name in double quotes"
        return f"{noun} or `{{`" if "OPEN_BRACE" in accepted else noun
    if "_END" in accepted:
        accepted = accepted - {"CLOSE_BRACE"}
    # Operators could follow nearly anything, so they are named only where nothing else could.
    marks = [words for kind, words in _PUNCTUATION.items() if kind in accepted]
    return listing(marks or [words for kind, words in _OTHER_WORDS.items() if kind in accepted], "or")


def _help(slip: Slip) -> str:
    sketch, token = slip.sketch, slip.token
    is_keyword = token.value in RESERVED and "NAME" in slip.accepted
    if is_keyword and slip.before:
        return f'to use the keyword as a name, quote it: `"{token.value}"`'
    for pattern, help in _KNOWN_SLIPS:
        if match := re.search(pattern, sketch):
            return match.expand(help)
    if slip.block in _LINE_USAGE:
        lacks_arrow = "ARROW" in slip.accepted and all(later.type != "ARROW" for later in slip.after)
        return "the `->` is missing: " * lacks_arrow + _LINE_USAGE[slip.block]
    first = (slip.before or [token])[0]
    if first.value in _USAGE and first.type != "NAME":
        return _USAGE[first.value]
    suggestion = did_you_mean(first.value, STATEMENTS) if len(slip.before) == 1 else ""
    return suggestion or "a statement reads `Child | Parent, Parent ~ form`; the parents or the form may be left out"
