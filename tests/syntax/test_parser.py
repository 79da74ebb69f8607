from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlang
from bnlang.compiler import expansion
from bnlang.diagnostics import Reporter, Source
from bnlang.syntax import parser, tree
from bnlang.syntax.names import RESERVED, label_node, name_node
from bnlang.syntax.printer import print_file, text_of
from bnlang.syntax.tokens import MAX_EXPRESSION_NESTING, MAX_NESTING
from tests.support import codes

SOFT = "domain variable input latent ordered model extends for of table tree rules first per as worth prior counts data"
PLAIN = [*SOFT.split(), "is", "missing", "any", "at", "most", "1st", "M.Work", "order", "notes", "index", "élevé", "低"]


def parse(text):
    reporter = Reporter(Source("test", text))
    with reporter.raising():
        return parser.parse(reporter)


def expression(text):
    return parse(f"Y ~ exactly({text})").statements[0].form.leaf.arguments[0].value


def bracketed(node):
    match node:
        case tree.Chain():
            rest = (f" {sign} {bracketed(part)}" for sign, part in zip(node.operators, node.operands[1:], strict=True))
            return f"({bracketed(node.operands[0])}{''.join(rest)})"
        case tree.Prefix():
            return f"({node.operator} {bracketed(node.operand)})"
    return text_of(node)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a or b xor c and not d = e", "(a or (b xor (c and (not (d = e)))))"),
        ("a and b or c and d or e", "((a and b) or (c and d) or e)"),
        ("1 < a + 2 * -b <= 3", "(1 < (a + (2 * (- b))) <= 3)"),
        ("a-1", "(a - 1)"),
        ("a<-1", "(a < -1)"),
        ("not a not in {b}", "(not a not in {b})"),
    ],
)
def test_precedence(text, meaning):
    assert bracketed(expression(text)) == meaning


@pytest.mark.parametrize("word", PLAIN)
def test_a_word_that_is_not_reserved_is_a_name_everywhere(word):
    text = f"""
        domain D = {{{word}, other}}
        variable {word}, A, B, C : bool
        variable K : D
        model {word} {{
          {word}
          A | {word} ~ tree {{
            {word} {{
              otherwise -> ? as leaf
            }}
            not {word} -> bernoulli(0.25)
          }}
          B | K, {word} ~ table {{
            {word}, * -> ? per {word}
            other, * -> ? as leaf
          }}
          C | K ~ tree {{
            K = {word} {{
              K in {{{word}}} -> bernoulli(0.75)
            }}
            otherwise -> ?
          }}
        }}
        model second extends {word} {{ {word} | K ~ ? per K }}
        prior {word} {{ {word} ~ k2; B | {word}, K = {word} ~ jeffreys }}
        counts {word}, A, B, C, K {{ true, true, true, true, {word} -> 1 }}
    """
    cpds = bnlang.loads(text).model(word).cpds
    assert cpds["A"].prob("true", {word: "false"}) == pytest.approx(0.25)
    assert cpds["C"].prob("true", {"K": word}) == pytest.approx(0.75)
    assert cpds["B"].leaf_count == 3


@pytest.mark.parametrize("word", sorted(RESERVED))
def test_a_reserved_word_needs_quotes(word):
    assert codes(f"variable {word} : bool") == ["syntax"]
    assert list(bnlang.loads(f'variable "{word}" : bool').variables) == [word]


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text() | st.text('1e.-+_ "\\u#;') | st.sampled_from([*PLAIN, *RESERVED, "01", "1e5", "(0, 5]"]))
def test_any_label_is_written_so_that_it_reads_back(label):
    assert expression(text_of(label_node(label))).text == label
    assert expression(text_of(name_node(label))) == name_node(label)


def test_a_backslash_that_starts_no_escape_is_itself():
    assert parse(r'data "C:\data\new.csv"').statements[0].path.text == r"C:\data\new.csv"


@pytest.mark.parametrize(
    "text",
    [
        "Y | A,¶ B ~¶ ?",
        "Y |¶ A ~ rules { A and¶ B or¶ not¶ C,¶ D =¶ d,¶ E in¶ {e} ->¶ [¶ 0.5¶, 0.5¶ ] }",
        "Y ~ normal(¶ 1¶ + 2 *¶ X,¶ sd:¶ 1¶ )",
        "variable A :¶ ordered {¶ a¶, b¶ }",
        "domain D =¶ ordered {¶ a,¶ b¶ }",
        "Y | A ~ table { {¶ a, b¶ } -> {¶ y: 1¶ } }",
    ],
)
@pytest.mark.parametrize("gap", ["\n", "  # note\n\n"])
def test_statements_run_on(text, gap):
    assert parse(text.replace("¶", gap)) == parse(text.replace("¶", ""))


@pytest.mark.parametrize("text", ["variable A : {a, b§}", "Y ~ [0.5, 0.5§]", "Y ~ noisy_or(A: 0.5§)"])
def test_a_list_in_brackets_may_end_in_a_comma(text):
    assert parse(text.replace("§", ",\n")) == parse(text.replace("§", ""))


def test_semicolons_end_statements():
    assert parse("A;; B | A; model m { C; D }") == parse("A\nB | A\nmodel m {\nC\nD\n}")


def test_a_byte_order_mark_and_any_line_ends(tmp_path: Path):
    (tmp_path / "a.bn").write_bytes("\ufeffvariable A, B : bool # é\r\nA | B\rB ~ [1, 0]".encode())
    assert bnlang.load(tmp_path / "a.bn").model().cpds["B"].prob("false") == 1


@pytest.mark.parametrize("blocked", ["bnlang", "bnlang/parser-tables", "bnlang/parser-tables/inside"])
def test_a_damaged_or_unwritable_cache_is_harmless(blocked, tmp_path, monkeypatch):
    (tmp_path / blocked).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / blocked).write_text("cut\nshort")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    parser._lark.cache_clear()
    assert print_file(parse("B|A")) == "B | A\n"


def test_double_hash_comments_describe_the_next_declaration():
    text = "## One\n## two.\nvariable A : bool ## trailing\n# plain\nvariable B : bool"
    assert [variable.description for variable in bnlang.loads(text).variables.values()] == ["One two.", ""]


def nested(opening, closing, depth):
    guard = opening * depth + "A" + closing * depth
    return f"variable A, B, Y : bool\nY | A, B ~ rules {{ {guard} -> bernoulli(1); otherwise -> bernoulli(0) }}"


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("(", ")"), ("not not ", ""), ("(A or A xor B and not ", ")"), ("count(A, ", ") * 2 + 1 > 2"), ("all(", ")")],
)
def test_nesting_up_to_the_limit_runs_and_past_it_is_refused(opening, closing):
    depth = MAX_EXPRESSION_NESTING // (opening.count("(") + opening.count("not"))
    cpd = bnlang.loads(nested(opening, closing, depth)).model().cpds["Y"]
    assert [cpd.prob("true", {"A": a, "B": False}) for a in (False, True)] == [0, 1]
    assert codes(nested(opening, closing, depth + 1)) == codes(nested(opening, closing, 5000)) == ["too-large"]


def test_comparisons_that_double_at_each_level_are_refused(monkeypatch):
    monkeypatch.setattr(expansion, "MAX_EXPANSION", 20_000)
    assert codes(nested("(0 < ", " < 2)", 30)) == codes(nested("((A + ", ") in {1, 2})", 14)) == ["too-large"]


def test_a_tree_may_be_nearly_as_deep_as_the_limit():
    def spec(depth):
        levels = "".join(f"X{i} -> ?\nnot X{i} {{\n" for i in range(1, depth + 1))
        return f"variable Y, X[1..{depth}] : bool\nY | X[1..{depth}] ~ tree {{\n{levels}otherwise -> ?{'}' * depth}}}"

    assert bnlang.loads(spec(MAX_NESTING - 1)).model().cpds["Y"].leaf_count == MAX_NESTING
    assert codes(spec(MAX_NESTING)) == ["too-large"]


def test_the_deepest_expression_goes_through_every_pass():
    """Each bracket holds every level of precedence, in a loop, a shared form, a leaf and a prior's region."""
    depth = MAX_EXPRESSION_NESTING - 1
    deep = "(A or A xor B and 0 < 1 + 2 * " * depth + "A" + ")" * depth
    text = f"""
        variable A, B, Y[1..2] : bool
        for i in 1..2 {{ Y[i] | A, B ~ rules {{ {deep} -> noisy_or({deep}: 0.5); otherwise -> ? }} as form }}
        variable Z : bool; Z | A, B; prior {{ Z | {deep} ~ k2 }}"""
    assert bnlang.loads(text).model().cpds["Y2"].prob("true", {"A": True, "B": True}) == pytest.approx(0.5)
    assert print_file(parse(text)).count(deep) == 3
