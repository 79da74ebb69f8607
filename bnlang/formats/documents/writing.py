"""A syntax tree as YAML or JSON text, with each row or rule on one line."""

import json
import re
from typing import Any

lazy import yaml
lazy from yaml import MappingNode, ScalarNode, SequenceNode
lazy from yaml.representer import SafeRepresenter

from bnlang.formats.documents.outline import to_dict
from bnlang.syntax import tree

_LONGEST_LINE = 100
# Some YAML reader takes each of these for a number, a date, a truth value or an indicator.
_NEEDS_QUOTES = re.compile(r"[-+.0-9?=<~].*|y|n|yes|no|on|off|true|false|null|", re.IGNORECASE | re.DOTALL)


def to_text(file: tree.File, suffix: str) -> str:
    """JSON for the suffix `.json`, and otherwise YAML."""
    document = to_dict(file)
    if suffix.lower() == ".json":
        return _json(document, "") + "\n"
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text: str = yaml.serialize(_yaml_node(document, False), Dumper=dumper, allow_unicode=True, width=10**6)
    return text


def _is_one_line(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, list | dict) for item in value)
    if not isinstance(value, dict):
        return True
    has_lines = any(isinstance(item, list) and any(isinstance(part, dict) for part in item) for item in value.values())
    if has_lines or "rows" in value or "description" in value:
        return False
    return "when" in value or len(json.dumps(value, ensure_ascii=False)) <= _LONGEST_LINE


def _json(value: Any, indent: str) -> str:
    if _is_one_line(value):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join([inner + _json(item, inner) for item in value]) + f"\n{indent}]"
    fields = [f"{inner}{_json(key, inner)}: {_json(item, inner)}" for key, item in value.items()]
    return "{\n" + ",\n".join(fields) + f"\n{indent}}}"


def _yaml_node(value: Any, is_inline: bool) -> Any:
    if isinstance(value, str):
        style = '"' if _NEEDS_QUOTES.fullmatch(value) or not value.isprintable() else None
        is_paragraph = "\n" in value and value.replace("\n", "").isprintable()
        return ScalarNode("tag:yaml.org,2002:str", value, style="|" if is_paragraph else style)
    if not isinstance(value, list | dict):
        return SafeRepresenter().represent_data(value)
    is_inline = is_inline or _is_one_line(value)
    if isinstance(value, list):
        items = [_yaml_node(item, is_inline) for item in value]
        return SequenceNode("tag:yaml.org,2002:seq", items, flow_style=is_inline)
    pairs = [(_yaml_node(key, True), _yaml_node(item, is_inline)) for key, item in value.items()]
    return MappingNode("tag:yaml.org,2002:map", pairs, flow_style=is_inline)
