"""A text language and compiler for Bayesian networks, with Bayes-factor reports."""

from importlib import import_module

# Until the command has started, Ctrl-C prints a traceback, and importing `typing` would put that off.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from bnlang.api import *  # noqa: F403

__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    """The API loads on first use, so that the command can set the process up before it."""
    api = import_module("bnlang.api") if name == "__all__" or not name.startswith("_") else None
    if api is None or name not in ("__all__", *api.__all__):
        raise AttributeError(f"module 'bnlang' has no attribute {name!r}")
    return getattr(api, name)


def __dir__() -> list[str]:
    return [*import_module("bnlang.api").__all__, "__version__"]
