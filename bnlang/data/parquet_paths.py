"""Finds the Parquet files that a folder or a pattern stands for."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.files import reading

PARQUET_SUFFIXES = (".parquet", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def is_pattern(path: Path) -> bool:
    """A file that really has such a name is taken as it is."""
    has_wildcard = any(mark in str(path) for mark in "*?")
    return has_wildcard and path.suffix.lower() in PARQUET_SUFFIXES and not os.path.lexists(path)


def is_several(path: Path) -> bool:
    """Whether it is a folder or a pattern."""
    return is_pattern(path) or (str(path) != "-" and os.path.isdir(path))  # noqa: PTH112 - this answers for any name


def data_files(path: Path) -> list[Path]:
    """The files that a path to data stands for."""
    if is_several(path):
        return list(parquet_files(path))
    return [] if str(path) == "-" else [path]


def would_include(path: Path, new_file: Path) -> bool:
    """Whether a folder or a pattern would stand for this file too, once it is written."""
    if not is_several(path):
        return False
    file, root = new_file.resolve(), _root(path).resolve()
    is_inside = file.is_relative_to(root) and _is_data(file.relative_to(root))
    return is_inside and (not is_pattern(path) or "**" in path.parts or file.match(str(path.resolve())))


def _root(path: Path) -> Path:
    return next(parent for parent in path.parents if parent.is_dir()) if is_pattern(path) else path


def namesake(path: Path) -> Path:
    """A path to name other files after, which `.` and a pattern are not."""
    path = _root(path)
    if path.name not in ("", ".."):
        return path
    return path / (path.resolve().name or "data")


def parquet_files(path: Path) -> dict[Path, dict[str, str | None]]:
    """In order, each with the columns that folders such as `year=2020` give it."""
    with reading(path):
        root = _root(path)
        if is_pattern(path):
            found = list(root.glob(re.sub(r"\*+(?=[^/*])|(?<=[^/*])\*+", "*", path.relative_to(root).as_posix())))
        else:
            found = _below(path)
        files = [file for file in found if _is_data(file.relative_to(root)) and not file.is_dir()]
    if not files:
        help = "a folder or a pattern stands for files that end in .parquet or .pq; name any other file itself"
        raise Error(Diagnostic("file", f"cannot read {path}: there are no Parquet files there", str(path), help=help))
    return {file: _folder_columns(file.relative_to(root)) for file in sorted(files, key=_natural_order)}


def _below(folder: Path) -> list[Path]:
    """Unlike a glob, this fails at a folder that cannot be listed, whose rows would be lost."""
    entries = [entry for entry in folder.iterdir() if not _is_aside(entry.name)]
    return [file for entry in entries for file in (_below(entry) if entry.is_dir() else [entry])]


def _is_aside(name: str) -> bool:
    """Writers keep drafts and logs under such names."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _is_data(file: Path) -> bool:
    return file.suffix.lower() in PARQUET_SUFFIXES and not any(map(_is_aside, file.parts))


def _natural_order(file: Path) -> list[str | int]:
    """`part.2` comes before `part.10`."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", file.as_posix()))]


def _folder_columns(file: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in file.parent.parts if "=" in folder)
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}
