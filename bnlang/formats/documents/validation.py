"""Checks a document against the JSON Schema, and puts the faults in plain words."""

import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import Any

lazy from jsonschema import Draft202012Validator, validators

from bnlang.diagnostics import Reporter, Span
from bnlang.diagnostics.wording import choices, did_you_mean, listing, plural
from bnlang.formats.documents import VERSION
from bnlang.formats.documents.values import Fields, Items, Null, Text, Value
from bnlang.syntax.tokens import allow_deep_nesting

MAX_FAULTS = 50

_ENUMERATED = frozenset({"role", "ordered", "first"})
"""The keys inside lists whose text the schema looks at."""
_TYPE_WORDS = {"string": "text", "array": "a list", "object": "a mapping"}
_FOUND_WORDS = {Text: "text", Items: "a list", Fields: "a mapping", Null: "no value"}
_TYPE_HELP = {
    Text: "write a list as `[a, b]`, and a mapping as `{key: value}` with a space after the colon",
    Items: "check the brackets and dashes; quote text that starts with `[`",
    Fields: "start each item of a list with `- `, and quote a lone `?` and text that holds `: `",
    Null: 'give a value or remove the key; a label `null` is quoted here: `"null"`',
}


def validate(document: Value, reporter: Reporter) -> None:
    _check_version(document, reporter)
    # The validator takes a dozen frames for each level of a tree.
    allow_deep_nesting()
    for error in islice(_validator().iter_errors(document), MAX_FAULTS):
        for code, message, span, help in _explain(error):
            reporter.add(code, message, span, help)
    reporter.raise_errors()


def _check_version(document: Value, reporter: Reporter) -> None:
    """First and alone, since another version's or another tool's keys would only give a flood of faults."""
    if not isinstance(document, Fields) or "bnlang" not in document:
        help = f"a spec is a mapping with the key `bnlang: {VERSION}`, the version of its format"
        raise reporter.fault("bad-form", "this document does not say that it is a bnlang spec", document.span, help)
    version = document["bnlang"]
    if isinstance(version, Text) and re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", version) and float(version) > VERSION:
        message = f"this document is in version {version} of the format, and this bnlang reads up to {VERSION}"
        raise reporter.fault("unsupported", message, version.span, "upgrade bnlang")


@cache
def _validator() -> Any:
    schema = json.loads((files("bnlang.grammar") / "model.schema.json").read_text(encoding="utf-8"))
    types = Draft202012Validator.TYPE_CHECKER.redefine("null", lambda _, value: isinstance(value, Null))
    extend: Any = validators.extend
    return extend(Draft202012Validator, {"items": _distinct_items}, type_checker=types)(schema)


def _distinct_items(validator: Any, schema: Any, instance: Any, _: Any) -> Iterator[Any]:
    """The `items` keyword. A long table's rows are alike, so a shape that has passed is not checked again."""
    passed = set()
    for index, item in enumerate(instance if isinstance(instance, Items) else ()):
        if (shape := _shape(item)) not in passed:
            passed.add(shape)
            for error in validator.descend(item, schema, path=index):
                passed.discard(shape)
                yield error


def _shape(value: Value, key: str = "") -> object:
    if isinstance(value, Fields):
        return Fields, *[(name, _shape(item, name)) for name, item in value.items()]
    if isinstance(value, Items):
        return Items, *[_shape(item) for item in value]
    return value if key in _ENUMERATED else type(value)


def _explain(error: Any) -> Iterator[tuple[str, str, Span, str]]:
    value, rule, span = error.instance, error.validator_value, error.instance.span
    path = list(error.absolute_path)
    key = next((f"`{part}`" for part in reversed(path) if isinstance(part, str)), "the document")
    subject = f"this item of {key}" if path and isinstance(path[-1], int) else key
    match error.validator:
        case "type":
            wanted = listing([words for kind, words in _TYPE_WORDS.items() if kind in rule], "or")
            message = f"{subject} must be {wanted}, and here is {_FOUND_WORDS[type(value)]}"
            yield "bad-form", message, span, _TYPE_HELP[type(value)]
        case "additionalProperties":
            known = error.schema["properties"]
            for name in islice((name for name in value if name not in known), MAX_FAULTS):
                help = choices(name, known, "the keys are")
                if isinstance(value[name], Null) and not did_you_mean(name, known):
                    help = "inside `{ }`, quote text that holds a comma"
                yield "unknown-name", f"`{name}` is not a key of {subject}", name.span, help
        case "required":
            if lacking := [name for name in rule if name not in value and not _is_misspelt(name, error)]:
                yield "bad-form", f"{subject} needs {_keys(lacking, 'and')}", span, "add it"
        case "anyOf":
            options = [option["required"][0] for option in rule]
            if not any(_is_misspelt(name, error) for name in options):
                yield "bad-form", f"{subject} needs {_keys(options, 'or')}", span, "add one of them"
        case "dependentRequired":
            for name in (name for name in value if name in rule and rule[name][0] not in value):
                yield "bad-form", f"`{name}` needs `{rule[name][0]}` beside it", name.span, "add that, or remove this"
        case "not":
            *_, last = (name for name in value if name in rule["required"])
            yield "bad-form", f"{_keys(rule['required'], 'and')} cannot stand together", last.span, "keep one"
        case "enum":
            words = [json.dumps(word) for word in rule if not isinstance(word, str)] or rule
            help = did_you_mean(value, words) if isinstance(value, Text) else ""
            yield "bad-form", f"{subject} must be {_keys(words, 'or')}", span, help or f"write `{path[-1]}: {words[0]}`"
        case _:
            yield "bad-form", f"{subject} needs at least {plural(rule, 'item')}", span, "add what is missing"


def _is_misspelt(name: str, error: Any) -> bool:
    """Whether a key seems to be there under a wrong spelling, which is reported as an unknown key."""
    known = error.schema.get("properties", error.instance)
    return bool(did_you_mean(name, [key for key in error.instance if key not in known]))


def _keys(names: list[str], joint: str) -> str:
    return listing([f"`{name}`" for name in names], joint)
