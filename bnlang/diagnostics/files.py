"""Opens and writes files, with faults as diagnostics."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bnlang.diagnostics.record import Diagnostic, Error
from bnlang.diagnostics.source import Place


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        if "\0" in str(path):
            raise FileNotFoundError("its name holds a NUL character")
        yield
    except OSError as error:
        message = f"cannot read {path}: {error.strerror or error}"
        raise Error(Diagnostic("file", message, str(path), help="check the path and its permissions")) from None
    except EOFError, zlib.error:
        message = "the compressed file is damaged or cut short"
        raise Error(Diagnostic("file", message, str(path), help="copy or compress it again")) from None


@contextmanager
def using_temporary_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot write a temporary file: {error.strerror or error}"
        help = "make room in the folder for temporary files, or name another in the environment variable TMPDIR"
        raise Error(Diagnostic("file", message, help=help)) from None


def read_bytes(path: Path, most: int) -> bytes:
    """Up to so many bytes: decompressed, if the name ends in `.gz`."""
    with reading(path), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        return file.read(most)


def decoding_fault(name: str, error: UnicodeDecodeError) -> Error:
    before = bytes(error.object[: error.start]).decode("utf-8").split("\n")
    place = Place(len(before), len(before[-1]) + 1, 1, before[-1] + "\ufffd")
    return Error(Diagnostic("file", "the file is not UTF-8 text", name, place, "save it with the encoding UTF-8"))


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. On any failure, `path` is left as it was."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe cannot be replaced, and holds nothing to lose.
            with path.open("wb") as file:
                yield file
            return
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"cannot write {path}: {error.strerror or error}"
        raise Error(
            Diagnostic("file", message, str(path), help="check the folder, its permissions and its free space")
        ) from None


def write_bytes(path: Path, content: bytes) -> None:
    """Compressed, if the name ends in `.gz`."""
    if path.suffix.lower() == ".gz":
        content = gzip.compress(content, compresslevel=6, mtime=0)
    with writing(path) as file:
        file.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8"))


def path_from(folder: Path, target: Path) -> str:
    """How a spec in the folder names the target: by a relative path, if they are on one drive."""
    folder, target = folder.resolve(), target.parent.resolve() / target.name
    return Path(os.path.relpath(target, folder) if target.drive == folder.drive else target).as_posix()
