"""Which of a model's layers are compiled, and what each of them needs."""

import math
from dataclasses import dataclass

from alignpool import Config, InputError
from alignpool.compiler import answers, names, planning
from alignpool.model.findings import VARIES, Finding
from alignpool.model.layers import spell
from alignpool.model.report import Report, printable
from alignpool.model.survey import Survey


@dataclass(frozen=True)
class Compiled:
    """`identifier` names its `alignpool_layer`, and in capitals starts the names of its macros."""

    identifier: str
    finding: Finding
    plan: planning.Plan
    answer: answers.Answer

    @property
    def input_bytes(self) -> list[int]:
        return [math.prod(shape) for shape in self.plan.input_shapes]

    @property
    def output_bytes(self) -> int:
        """For each box, if it has boxes."""
        return math.prod(self.plan.output_shape)


@dataclass(frozen=True)
class Program:
    """`outcomes` has an entry for each layer of the report: how it was compiled, or why it was left out."""

    prefix: str
    config: Config
    report: Report
    outcomes: list[Compiled | str]

    @property
    def layers(self) -> list[Compiled]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, Compiled)]

    @property
    def left_out(self) -> list[tuple[Finding, str]]:
        pairs = zip(self.report.layers, self.outcomes, strict=True)
        return [(finding, outcome) for finding, outcome in pairs if isinstance(outcome, str)]

    @property
    def self_test_bytes(self) -> int:
        return max(layer.answer.memory_bytes for layer in self.layers)


def refuse_open_shapes(survey: Survey) -> None:
    """Descriptors hold sizes, so every layer needs one, unless that changes with the input's values anyway."""
    for layer in survey.layers:
        if layer.operation and not layer.varies and not layer.samples and not layer.is_sized:
            causes = [f"the input {name} is {spell(shape)}" for name, shape in survey.open_inputs.items()]
            cause = (causes or survey.notes or ["no run reaches it"])[0 if causes else -1]
            remedy = "--shape or --input" if causes else f"--shape {layer.name}=SHAPE"
            raise InputError(printable(f"the size of {layer.name} is open, as {cause}; give {remedy}"))


def _outcome(finding: Finding, identifier: str, config: Config) -> Compiled | str:
    if finding.reason:
        return finding.reason
    if finding.varies or not finding.call:
        return VARIES
    dtype = "uint8" if finding.dtype == "uint8" else "int8"
    try:
        plan = planning.plan(finding.call, dtype, config)
        return Compiled(identifier, finding, plan, answers.answer(finding.call, plan, dtype, config))
    except InputError as error:
        return str(error).replace("input_scale", "a quantised input")


def build(report: Report, config: Config, prefix: str) -> Program:
    if not config.byte_addresses:
        raise InputError("this build has no byte addresses, which compiled layers need")
    endings = names.identifiers(finding.name for finding in report.layers)
    outcomes = [
        _outcome(finding, f"{prefix}_layer_{ending}", config)
        for finding, ending in zip(report.layers, endings, strict=True)
    ]
    program = Program(prefix, config, report, outcomes)
    if not program.layers:
        causes = [f": {finding.name} is left out, as {reason}" for finding, reason in program.left_out[:1]]
        raise InputError(printable(f"the model has no layer that can be compiled{''.join(causes)}"))
    return program
