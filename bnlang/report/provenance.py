"""What was run, so that a reader can run it again."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bnlang.diagnostics.files import reading
from bnlang.evidence.comparison import Result
from bnlang.evidence.network_evidence import NetworkEvidence
from bnlang.report.comparison import data_sentence, method_sentence
from bnlang.report.document import Block, Heading, Paragraph, Table
from bnlang.report.page import Fold, Part
from bnlang.report.structure import leaf_priors, prior_blocks

_MOST_PRIOR_TABLES = 10


class Run(NamedTuple):
    version: str
    spec: str
    spec_sha256: str
    data_sha256: str | None
    """None unless the data are a file of their own."""


def file_sha256(path: Path | None) -> str | None:
    if path is None or not os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, this answers for any name
        return None
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _method(evidence: NetworkEvidence) -> str:
    estimated = dict.fromkeys(
        pool.pool[0].site.rule.leaf.family + " leaves" for pool in evidence.pools if pool.variance
    )
    sources = [*estimated, *["unobserved values"] * bool(evidence.summed_out.variance)]
    return f"estimated ({', '.join(sources)})" if sources else "exact"


def what_was_run(result: Result, run: Run) -> Iterator[Part]:
    study = result.study
    yield Paragraph(f"{data_sentence(result.data)} {method_sentence(result)}")
    by_method: dict[str, list[str]] = {}
    for model, evidence in study.evidence[study.priors[0]].items():
        by_method.setdefault(_method(evidence), []).append(model)
    facts = [("program", f"bnlang {run.version}"), ("seed", str(result.seed))]
    facts += [("spec", run.spec), ("spec SHA-256", run.spec_sha256), ("data", result.data.name)]
    facts += [("data SHA-256", run.data_sha256)] if run.data_sha256 else []
    facts += [
        ("evidence", f"{how}: {', '.join(models)}" if len(by_method) > 1 else how) for how, models in by_method.items()
    ]
    yield Table(("item", "value"), facts, "<<")
    yield Heading("The prior of each leaf")
    ranking = result.priors[0].ranking
    listed = ranking[: max(2, _MOST_PRIOR_TABLES // len(study.priors))]
    for score in listed:
        blocks: list[Block] = [
            Paragraph(f"{block.text}:") if isinstance(block, Heading) else block
            for prior in study.priors
            for block in prior_blocks(study.networks[score.name], prior)
        ]
        yield Fold(f"Model {score.name}", blocks or [Paragraph("It has no unknowns.")])
    if len(listed) < len(ranking):
        yield Paragraph("The command bnlang show lists the priors of the other models, as does the JSON report.")


def run_json(result: Result, run: Run) -> dict[str, object]:
    study = result.study
    models = [
        {
            "name": name,
            "method": _method(study.evidence[study.priors[0]][name]),
            "edges": [{"from": parent, "to": child} for parent, child in network.edges],
            "leaf_priors": [
                {"prior_name": prior.name, "variable": variable, **leaf._asdict()}
                for prior in study.priors
                for variable, leaves in leaf_priors(network, prior).items()
                for leaf in leaves
                if leaf.parameters
            ],
        }
        for name, network in study.networks.items()
    ]
    return {**run._asdict(), "models": models}
