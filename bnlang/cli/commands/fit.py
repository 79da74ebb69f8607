"""Put posterior means in place of each `?`."""

from argparse import ArgumentParser, Namespace

from bnlang.api.model import fit_models
from bnlang.api.saving import check_target, save_models
from bnlang.cli.options import (
    add_data,
    add_output,
    add_rename,
    add_seed,
    add_spec,
    chosen_data,
    chosen_models,
    load_spec,
)
from bnlang.cli.output import print_json
from bnlang.report import estimates
from bnlang.report.document import Paragraph, to_terminal
from bnlang.report.spec_text import Derived


def add_arguments(parser: ArgumentParser) -> None:
    add_spec(parser, "fit only these models; repeat it for each")
    add_data(parser, "use this prior (default: the first)")
    add_seed(parser)
    add_output(parser, "write the fitted spec here, in the format that the name ends in")
    add_rename(parser)


def run(options: Namespace) -> int:
    spec = load_spec(options)
    models, notes = chosen_models(spec, options), []
    if options.output:
        check_target(options.output, [model.name for model in models])
    fits = fit_models(models, chosen_data(spec, options), options.prior, options.seed)
    if options.output:
        fitted = [Derived(fit.network, fit.digits) for fit in fits]
        notes = save_models(spec.program, fitted, options.output, rename=options.rename)
    if options.json:
        print_json({**estimates.to_json(fits), "notes": notes})
    else:
        print(to_terminal([*estimates.blocks(fits), *map(Paragraph, notes)]))
    return 0
