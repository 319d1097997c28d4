"""Tests that are written in Turtle."""

import difflib
import json
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from rdflib import RDFS, Literal, URIRef
from rdflib.term import Node

from jvrunner.channels.text import as_json, scalar_text
from jvrunner.checking import check
from jvrunner.diagnostics import Diagnostic, InvalidPipeline, Location, counted
from jvrunner.engine.summary import RunFailed
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import JVM
from jvrunner.loading import Options, load
from jvrunner.pipeline import Pipeline
from jvrunner.pipeline.build import outermost
from jvrunner.testing.dry_run import Outcome, pick, run_with_doubles

# A subject has no channels yet, and a test of a pipeline no processors of its own.
_EXPECTED_FAULTS = ("missing-channel", "no-processors", "placement")
_MOST_LINES = 40


@dataclass(frozen=True)
class Case:
    name: str
    location: Location
    pipeline: Pipeline
    whole: bool
    given: dict[str, Any]
    expected: dict[str, Any]
    rejected: int | None
    failure: str | None

    def run(self) -> str | None:
        """What is wrong, if anything."""
        try:
            outcome = run_with_doubles(self.pipeline, self.given, whole=self.whole, writers=self.expected)
            if self.failure is not None:
                return f'expected a failure with "{self.failure}", but it ran to its end'
            return "\n".join(self._differences(outcome)) or None
        except RunFailed as failure:
            if self.failure is not None and self.failure in str(failure):
                return None
            trace = failure.traceback if failure.own_code else ""
            if self.failure is None:
                return f"{trace}{failure}"
            return f'{trace}expected a failure with "{self.failure}", but got: {failure}'
        except (ValueError, TypeError, OverflowError, InvalidPipeline) as error:
            return str(error)

    def _differences(self, outcome: Outcome) -> list[str]:
        lines = []
        for wanted, expected in self.expected.items():
            name = pick(wanted, outcome.outputs, "output")
            both = [list(map(_spelled, rows)) for rows in (expected, outcome.outputs[name])]
            if diff := list(difflib.unified_diff(both[0], both[1], lineterm="", n=2))[2:]:
                lines += [f'at "{name}" (- expected, + actual):', *diff[:_MOST_LINES]]
                if len(diff) > _MOST_LINES:
                    lines.append("…")
        if len(outcome.rejected) != (self.rejected or 0):
            lines.append(f"expected {counted(self.rejected or 0, 'rejected row')}, but got {len(outcome.rejected)}")
            lines += [f"  {each['row']}: {each['column']} {each['reason']}" for each in outcome.rejected[:5]]
        return lines


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def find_cases(path: Path) -> list[Case]:
    """Raises `InvalidPipeline` for a fault in a test or in what it tests."""
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*.ttl")) if not _is_hidden(file.relative_to(path))]
        return [case for file in files if b":Test" in file.read_bytes() for case in find_cases(file)]
    checked = check(path, {}, trust=True)
    errors = [
        found for found in checked.diagnostics if found.severity == "error" and found.kind not in _EXPECTED_FAULTS
    ]
    if errors or checked.built is None:
        raise InvalidPipeline(errors)
    return [_case(checked.description, checked.built, node) for node in checked.description.instances(JVM.Test)]


def _case(description: Description, built: Pipeline, node: Node) -> Case:
    location = description.origin(node).location
    if subject := description.value(node, JVM.subject):
        names = [name for step, name in description.step_names.items() if outermost(description, step) == subject]
        if not names:
            raise InvalidPipeline([Diagnostic(location, "wrong-value", "jvm:subject is no processor")])
        pipeline = built.only(names)
    else:
        parameters = {
            description.text(each, JVM.name): description.text(each, JVM.value)
            for each in description.values(node, JVM.environment)
        }
        file = description.origin(node, JVM.pipeline).folder / description.text(node, JVM.pipeline)
        pipeline = load(file, Options(parameters))
    return Case(
        name=description.text(node, RDFS.label) or (description.show(node) if isinstance(node, URIRef) else "a test"),
        location=location,
        pipeline=pipeline,
        whole=subject is None,
        given=_by_place(description, node, JVM.given),
        expected=_by_place(description, node, JVM.expect),
        rejected=description.get(node, JVM.expectRejected),
        failure=description.get(node, JVM.expectFailure),
    )


def _by_place(description: Description, test: Node, path: Node) -> dict[str, Any]:
    found = [_data(description, each) for each in description.values(test, path)]
    if len(dict(found)) < len(found):
        problem = f"has several {description.show(path)} for one place; join them"
    elif path == JVM.expect and any(isinstance(value, str) for _, value in found):
        problem = "expects jvm:content, which only jvm:given takes"
    else:
        return dict(found)
    raise InvalidPipeline([Diagnostic(description.origin(test, path).location, "wrong-value", f"the test {problem}")])


def _data(description: Description, node: Node) -> tuple[str, Any]:
    """Where it goes, and what."""
    at = description.text(node, JVM.at)
    if (content := description.get(node, JVM.content)) is not None:
        return at, content
    if (text := description.get(node, JVM.json)) is not None:
        try:
            return at, value if isinstance(value := json.loads(text), list) else [value]
        except ValueError as error:
            location = description.origin(node, JVM.json).location
            raise InvalidPipeline([Diagnostic(location, "wrong-value", f"jvm:json is not JSON: {error}")]) from None
    members = description.members(node if description.is_list(node) else description.value(node, JVM.messages))
    try:
        return at, [_message(member) for member in members]
    except ArithmeticError:
        problem = "a jvm:numeric of the test is not a number"
        raise InvalidPipeline([Diagnostic(description.origin(node).location, "wrong-value", problem)]) from None


def _message(term: Node) -> Any:
    if not isinstance(term, Literal):
        return str(term)
    if term.datatype == JVM.numeric:
        return Decimal(str(term))
    # Turtle's plain 1.5 is an xsd:decimal, but stands for a float.
    value = term.toPython()
    return float(value) if isinstance(value, Decimal) else value


def _spelled(value: Any) -> str:
    """Values that a test would write alike are spelled alike: 2, 2.0 and 2.00, a date and its text."""

    def plain(part: Any) -> Any:
        if isinstance(part, dict):
            return {scalar_text(key): plain(part[key]) for key in sorted(part, key=scalar_text)}
        if isinstance(part, list):
            return list(map(plain, part))
        if isinstance(part, float | Decimal):
            return _plain_number(part)
        return part

    return as_json(plain(value))


def _plain_number(value: float | Decimal) -> int | Decimal | str:
    number = Decimal(str(value))
    if not number.is_finite():
        return str(number)
    return int(value) if value == int(value) else Decimal(f"{number:f}".rstrip("0"))
