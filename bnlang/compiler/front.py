"""The compiler's entry points."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bnlang.compiler.context import Context
from bnlang.compiler.data_lines import compile_data
from bnlang.compiler.models import compile_models
from bnlang.compiler.priors import compile_priors
from bnlang.compiler.variables import Declarations
from bnlang.diagnostics import NOWHERE, Diagnostic, Error, Reporter, Source
from bnlang.diagnostics.files import decoding_fault, read_bytes
from bnlang.model.program import Program
from bnlang.syntax import tree
from bnlang.syntax.parser import parse

MAX_SPEC_BYTES = 20_000_000


def read_source(path: Path) -> Source:
    content = read_bytes(path, MAX_SPEC_BYTES + 1)
    _check_size(len(content), str(path))
    try:
        return Source(str(path), content.decode("utf-8"))
    except UnicodeDecodeError as error:
        raise decoding_fault(str(path), error) from None


def _check_size(size: int, name: str) -> None:
    if size > MAX_SPEC_BYTES:
        help = "use ranges, loops, trees or rules in place of long tables, and keep data in a data file"
        raise Error(Diagnostic("too-large", f"a spec may hold up to {MAX_SPEC_BYTES // 10**6} MB", name, help=help))


@contextmanager
def collector_paused() -> Iterator[None]:
    """A large spec or query makes millions of small objects that stay alive, so collecting would only take time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def compile_source(source: Source, folder: Path) -> Program:
    """Raises `Error` with every fault in the source."""
    _check_size(len(source.text), source.name)
    reporter = Reporter(source.normalised())
    with collector_paused(), reporter.raising():
        return compile_tree(parse(reporter), reporter, folder)


def compile_tree(file: tree.File, reporter: Reporter, folder: Path) -> Program:
    context = Context(file, reporter)
    statements = list(context.expander.unrolled(file.statements))
    declarations = Declarations(statements, context)
    variables = context.variables
    networks = compile_models(statements, declarations, context)
    data, counts = compile_data(statements, declarations.formulas, context)
    context.variables = variables | declarations.for_priors(statements)
    priors = compile_priors(statements, networks, context)
    if not context.variables and not reporter.diagnostics:
        reporter.add(
            "bad-form", "the spec declares no variables", NOWHERE, "start with a line such as `variable Rain : bool`"
        )
    reporter.raise_errors()
    return Program(
        reporter.source,
        folder,
        file,
        frozendict(variables),
        frozendict({name: network for name, network in networks.items() if network}),
        frozendict(priors),
        data,
        counts,
        reporter.diagnostics,
    )
