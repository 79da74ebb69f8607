"""Each slip gets one error, in the right place, that says what to write. The text after it is still checked."""

import re
from random import Random

import pytest

import bnlang
from bnlang.syntax.parser import MAX_SYNTAX_ERRORS
from tests.support import codes, diagnostics
from tests.syntax.test_printer import EVERY_CONSTRUCT

HEAD = "variable A, B, Y, Z : bool; variable K : {red, green}; variable R : real\n"


def rules(line):
    return f"Y | A, K, R ~ rules {{\n  {line}\n  A -> ?\n}}"


# ▸ marks the place of the error.
SLIPS = [
    (rules("not A ▸[0.2, 0.8]"), "`condition -> leaf`"),
    (rules("not A =▸> [0.2, 0.8]"), "write `->`"),
    (rules("K =▸= red -> ?"), "a single `=`"),
    (rules("K <▸> red -> ?"), "`!=`"),
    (rules("R =▸> 1 -> ?"), "write `>=`"),
    (rules("R =▸< 1 -> ?"), "write `<=`"),
    (rules("K = ▸“red” -> ?"), "straight double quotes"),
    (rules("K = ▸Red -> ?"), "did you mean `red`?"),
    (rules("K is ▸red -> ?"), "`K = red`"),
    (rules("K in ▸[red] -> ?"), "`in {a, b}`"),
    (rules("K = red or ▸green -> ?"), "`K = green`"),
    (rules("A ▸&& R < 1 -> ?"), "write `and`"),
    (rules("A ▸|| R < 1 -> ?"), "write `or`"),
    (rules("A ▸AND R < 1 -> ?"), "lower case"),
    (rules("▸else -> ?"), "`otherwise`"),
    (rules("▸* -> ?"), "`otherwise`"),
    (rules("▸B -> ?; not B -> ?"), "`Y | A, K, R, B`"),
    (rules("not A ▸{ R < 1 -> ? }"), "use `tree`"),
    (rules("not A ->\n  R < 1 ▸-> ?"), "the line above ends in `->`"),
    (rules("not A -> ?▸,"), "remove the comma"),
    ("Y | A ~ table {\n  A ▸= true -> ?\n}", "use `rules`"),
    ("Y | A ~ table\n▸{\n  true -> ?\n  false -> ?\n}", "the line above"),
    ("Y | A ~ {\n  true ▸-> ?\n  false -> ?\n}", "`table`, `tree`"),
    ("Y | A ~ tabel ▸{\n  true -> ?\n}", "`table`, `tree`"),
    ("Y | A ▸table {\n  true -> ?\n}", "`~ table`"),
    ("Y | A, B ~ tree {\n  A -> {\n    B ▸-> ?\n  }\n  not A -> ?\n}", "has no arrow"),
    ("Y | A, B ~ tree {\n  A ▸{\n    B -> ?\n    not B -> ?\n  not A -> ?\n}", "after line 5"),
    ("Y | A ~ tree { A -> ?; not A -> ? }▸}", "remove this brace"),
    ("Y | A ~ rules { A -> ?; not A -> ? } ▸{ }", "a statement reads"),
    ("A ▸-> Y", "`Y | A`"),
    ("Y ▸<- A", "`Y | A`"),
    ("P▸(Y | A) ~ ?", "no `P( )`"),
    ("Y | A ▸B", "with commas"),
    ("Y | A\n  ▸~ ? per A", "move `~` to the line above"),
    ("Y | ▸Aa ~ rules { A -> ?; not Aa -> ? }", "did you mean `A`?"),
    ("▸Y = [0.2, 0.8]", "`Y ~ [0.2, 0.8]`"),
    ("Y ~ [20▸%, 80%]", "`0.8` for 80%"),
    ("Y ~ [0.2 ▸0.8]", "with commas"),
    ("Y ~ (0.2▸, 0.8)", "square brackets"),
    ("Y ~ ▸[0.2, 0.8", "add `]`"),
    ("Y ~ bernoulli▸(0.2", "add `)`"),
    ("Y | R ~ logistic(2 ▸R)", "with `*`"),
    ("▸// note", "starts with `#`"),
    ("var ▸Q : bool\nY | Q", "`variable`"),
    ("variables ▸Q : bool\nY | Q", "`variable`"),
    ("Q ▸: bool\nY | Q", "`variable Q : ...`"),
    ("variable Q ▸bool\nY | Q", "`variable A, B : bool`"),
    ("variable Q : ▸{a, b\nY | Q", "after line 2"),
    ("variable Q : {\n  a\n  ▸b\n}\nY | Q", "with commas"),
    ("variable Q : {▸in, out}\nY | Q", '`"in"`'),
    ("variable Q : {▸<5, more}\nY | Q", "quote a state"),
    ("Y | A ~ rules ▸{ #first (of two)\n  otherwise -> ?", "add `}`"),
    ("variable blood▸-pressure : bool", '`"blood-pressure"`'),
    ("prior { Y ▸= beta(1, 1) }", "`target ~ prior`"),
    ("data ▸trial.csv", '`data "file.csv"`'),
    ("for i in 1 ▸to 3 { Y }", "`for t in 1..10"),
]


@pytest.mark.parametrize(("text", "advice"), SLIPS)
def test_a_slip_gets_one_error(text, advice):
    before = (HEAD + text).partition("▸")[0].split("\n")
    slip, later = diagnostics(HEAD + text.replace("▸", "") + "\nZ ~ [0.5, 0.6]")
    assert (slip.line, slip.column) == (len(before), len(before[-1]) + 1)
    assert advice in slip.help
    assert later.code == "bad-sum"


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("variable Q : {#ff0000, #00ff00}\nY | Q", "#ff0000"),
        ('variable Q : {"C#", F#}\nY | Q', "F#"),
        ("Y | K ~ rules {\n  K = #ff0000 -> ?\n  otherwise -> ?\n}", "#ff0000"),
        ("Y | K ~ exactly(K = #ff0000)", "#ff0000"),
    ],
)
def test_a_label_that_starts_a_comment_is_to_be_quoted(text, label):
    (fault,) = diagnostics(HEAD + text)
    assert fault.place.text[fault.column - 1 :].startswith(label)
    assert fault.help.endswith(f'`"{label}"`')


@pytest.mark.parametrize("indent", ["", "  "])
def test_an_unclosed_model_ends_at_the_next_one(indent):
    (fault,) = diagnostics(f"{HEAD}model m {{\n{indent}Y | A\n{indent}B | A\n\nmodel n extends m {{\n{indent}Z | Y\n}}")
    assert (fault.line, fault.help) == (2, "add `}` after line 4")


def test_a_prior_inside_a_model_is_sent_to_the_top_level():
    (fault,) = diagnostics(HEAD + "model m { prior { all ~ k2 } }")
    assert "top level" in fault.help


def test_a_file_of_another_kind_stops_early():
    assert codes("1 2\n" * 1000) == ["syntax"] * MAX_SYNTAX_ERRORS + ["too-large"]


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text_gets_diagnostics_with_a_place_and_a_way_out(seed):
    random, words = Random(seed), re.findall(r'\w+|"[^"]*"|->|\s+|.', EVERY_CONSTRUCT)
    for _ in range(25):
        damaged = list(words)
        for _ in range(random.randint(1, 8)):
            damaged[random.randrange(len(words))] = random.choice(["", random.choice(words), random.choice("{}()[]\n")])
        with pytest.raises(bnlang.Error) as caught:
            bnlang.loads("".join(damaged))
        assert all(fault.line and fault.help and fault.message for fault in caught.value.diagnostics)
