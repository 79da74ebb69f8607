"""Refuses compressed data that expand far more than real data do, before they fill the disk or the memory."""

from bnlang.diagnostics.record import Diagnostic, Error

ALWAYS_UNPACKED_BYTES = 200_000_000
MAX_RATIO = 200


def check_unpacked_size(unpacked: int, packed: int, name: str, help: str) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_RATIO * packed):
        message = f"the file expands to over {ALWAYS_UNPACKED_BYTES // 10**6} MB and {MAX_RATIO} times its size"
        raise Error(Diagnostic("too-large", message, name, help=help))
