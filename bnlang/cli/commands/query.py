"""Give the probabilities of variables, given findings and interventions."""

from argparse import ArgumentParser, Namespace

from bnlang.api.answers import Answer, Explanation
from bnlang.cli.asking import add_question, method_of
from bnlang.cli.options import add_assignments, add_data, assignments, fitted_model, load_spec
from bnlang.cli.output import print_json


def add_arguments(parser: ArgumentParser) -> None:
    add_question(parser, "the variables to ask about (default: all)")
    add_assignments(parser, "--given", "a finding, or the value of an input")
    add_assignments(parser, "--do", "set a variable by hand, whatever its parents")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--joint", action="store_true", help="also give the joint distribution of the named variables")
    kind.add_argument("--most-probable", action="store_true", help="give the states that are most probable together")
    add_data(parser, "fit any unknowns under this prior (default: the first)")


def run(options: Namespace) -> int:
    model = fitted_model(load_spec(options), options, options.seed)
    asked = {"given": assignments(options.given, model), "do": assignments(options.do, model), **method_of(options)}
    if options.most_probable:
        result: Answer | Explanation = model.explain(*options.variables, **asked)
    else:
        result = model.query(*options.variables, joint=options.joint, **asked)
    if options.json:
        print_json(result.to_json())
    else:
        print(result)
    return 0
