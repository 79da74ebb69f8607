"""Say whether a model's structure guarantees that two variables are independent, and why."""

from argparse import ArgumentParser, Namespace

from bnlang.cli.options import add_spec, assignments, chosen_model, load_spec
from bnlang.cli.output import print_json, print_lines
from bnlang.report.document import FORMAT_VERSION


def add_arguments(parser: ArgumentParser) -> None:
    add_spec(parser)
    parser.add_argument("x", metavar="X", help="a variable")
    parser.add_argument("y", metavar="Y", help="another variable")
    parser.add_argument(
        "--given", action="append", default=[], metavar="A[=a]", help="a variable that is known, or one value of it"
    )


def run(options: Namespace) -> int:
    model = chosen_model(load_spec(options), options)
    valued = [text for text in options.given if "=" in text and text not in model.variables]
    given = dict.fromkeys(text for text in options.given if text not in valued) | assignments(valued, model)
    answer = model.independent(options.x, options.y, given)
    if options.json:
        print_json({"format_version": FORMAT_VERSION, "independent": answer.independent, "reason": answer.reason})
    else:
        print_lines(answer.reason)
    return 0
