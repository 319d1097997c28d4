"""Runs pySHACL and words each of its results for a person."""

import traceback

import pyshacl
from pyshacl.errors import ReportableRuntimeError
from pyshacl.shape import Shape
from rdflib import RDF, SH, XSD, BNode, Graph, Literal
from rdflib.term import Node

from jvrunner.diagnostics import did_you_mean, quoted
from jvrunner.graph.catalog import Catalog
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import JVM, local_name
from jvrunner.validation.shapes import ANNOTATIONS, READER_SIDE, WRITER_SIDE

_DATATYPES: dict[Node, str] = {
    XSD.string: 'text, in quotes: "like this"',
    XSD.integer: "an integer, without quotes: 10",
    XSD.decimal: "a number, without quotes: 1.5",
    XSD.double: "a number, without quotes: 1.5",
    XSD.boolean: "true or false, without quotes",
}
_LIMITS = {
    "MinInclusive": "must be at least {}",
    "MinExclusive": "must be more than {}",
    "MaxInclusive": "must be at most {}",
    "MaxExclusive": "must be less than {}",
    "MinLength": "must have a length of at least {}",
    "MaxLength": "must have a length of at most {}",
    "Pattern": "must match {}",
    "Class": "must be a {}",
}


def run_shacl(description: Description, catalog: Catalog) -> Graph:
    graph = description.as_graph()
    try:
        _, report, text = pyshacl.validate(graph, shacl_graph=graph, inplace=True, max_validation_depth=30)
        if not isinstance(report, Graph):
            raise ReportableRuntimeError(text)
    except Exception as error:  # A malformed shape raises whatever pySHACL happened to trip over.
        problem, _, hint = str(error).partition("\n")
        location = description.origin(_running_shape(error)).location
        description.refuse(location, "shape", f"a shape cannot run: {problem}", hint or "check its SHACL")
        return Graph()
    excused = set(description.faulty)
    results = [_Result(description, catalog, report, node) for node in report.objects(None, SH.result)]
    # A composite goes before its steps, whose faults would repeat its own.
    _explain_all(sorted(results, key=lambda result: result.focus in description.parents), excused)
    return report


def _running_shape(error: Exception) -> Node:
    """The innermost shape that pySHACL was at, which its errors do not name. A new node if there is none."""
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return next((owner.node for owner in reversed(owners) if isinstance(owner, Shape)), BNode())


def _explain_all(results: list["_Result"], excused: set[Node]) -> None:
    """A value of the wrong type is out of every range too, which need not be said."""
    mistyped = {(each.focus, each.path, each.value) for each in results if each.component == "Datatype"}
    for result in results:
        if result.component == "Datatype" or (result.focus, result.path, result.value) not in mistyped:
            result.explain(excused)


class _Result:
    def __init__(self, description: Description, catalog: Catalog, report: Graph, node: Node) -> None:
        self.description, self.catalog, self.report, self.node = description, catalog, report, node
        self.focus = report.value(node, SH.focusNode) or node
        self.value = report.value(node, SH.value)
        self.shape = report.value(node, SH.sourceShape) or node
        component = local_name(report.value(node, SH.sourceConstraintComponent) or node)
        self.component = component.removesuffix("ConstraintComponent")
        path = description.value(self.shape, SH.path) or report.value(node, SH.resultPath)
        self.path = next(iter(description.members(path)), path)
        self.message = description.text(self.shape, SH.message)
        self.fault = description.text(self.shape, JVM.fault)

    def explain(self, excused: set[Node]) -> None:
        description = self.description
        details = list(self.report.objects(self.node, SH.detail))
        if self.fault == "missing-channel":
            self._missing_channel()
        elif self.fault == "unknown-port":
            self._unknown_port()
        elif self._is_echo(excused):
            self._mark_faulty()
        elif details and not self.message and self._has_own_lines(self.value or self.focus):
            self._mark_faulty()
            _explain_all([_Result(description, self.catalog, self.report, each) for each in details], excused)
        elif self.report.value(self.node, SH.resultSeverity) == SH.Violation:
            description.report(*self._words(), self.focus, self.path, self.value)
        else:
            description.warn(*self._words(), self.focus, self.path, self.value)

    def _has_own_lines(self, node: Node) -> bool:
        """Whether faults within `node` are best told there: in the user's files, or in a plugin's declaration."""
        is_users = not self.description.origin(node).library
        return bool(self.description.about(node)) and (is_users or self.focus in self.catalog.declarations)

    def _mark_faulty(self) -> None:
        self.description.faulty.add(self.focus)
        self.description.faulty_properties.add((self.focus, self.path))

    def _is_echo(self, excused: set[Node]) -> bool:
        return (
            (self.value in excused and self.value != self.focus)
            or self.description.parents.get(self.focus) in self.description.faulty
            or (self.focus in excused and self.fault == "dangling-channel")
        )

    def _subject(self) -> str:
        description = self.description
        if description.value(self.focus, RDF.type) is None and (name := description.text(self.focus, JVM.name)):
            return f'"{name}"'
        if any(predicate in (JVM.reads, JVM.writes) for _, predicate in description.uses(self.focus)):
            return "this port"
        if self.focus in self.catalog.defaults:
            return f"the shape of {description.show(self.catalog.defaults[self.focus].path)}"
        return description.title(self.focus)

    def _words(self) -> tuple[str, str, str]:
        """The kind, message and hint."""
        description, show = self.description, self.description.show
        subject, name = self._subject(), show(self.path) if self.path else "its value"
        about = " ".join(description.text(self.shape, SH.description).split())
        hint = f"{name}: {about}" if about else ""
        if self.component == "Closed":
            known = [show(path) for path in self._allowed()]
            message = f"{subject} has no property {name}" + did_you_mean(name, known)
            return "unknown-property", message, f"it takes {', '.join(known)}" if known else "it takes none"
        if self.component == "MinCount" and self.path and not description.values(self.focus, self.path):
            return self.fault or "missing-property", f"{subject} needs {name}", hint or f"add: {name} …"
        if self.component == "MaxCount":
            count = description.get(self.shape, SH.maxCount)
            return "repeated-property", f"{subject} has more than {count} {name}", "remove the others"
        kind, demand = self._demand()
        if self.path is None:
            return kind, f"{subject} {demand}", hint
        given = f" is {show(self.value)}, but" if self.value is not None else ""
        return kind, f"{name} of {subject}{given} {demand}{self._suggestion()}", hint

    def _demand(self) -> tuple[str, str]:
        description = self.description
        kind = self.fault or ("wrong-datatype" if self.component in ("Datatype", "Or") else "wrong-value")
        if self.message:
            return kind, self.message
        if self.component == "Datatype" and (datatype := description.value(self.shape, SH.datatype)):
            return kind, f"must be {_DATATYPES.get(datatype) or 'an ' + description.show(datatype)}"
        if self.component == "NodeKind":
            plain = description.value(self.shape, SH.nodeKind) == SH.Literal
            return kind, "must be text or a number" if plain else "must be a name like <this>, or [ … ]"
        if self.component == "Node" and (shape := description.value(self.shape, SH.node)):
            paths = [description.show(known.path) for known in self.catalog.properties_of_shape(shape)]
            return kind, f"must be like [ {' ; '.join(f'{path} …' for path in paths[:2])} ]"
        if self.component == "In":
            choices = description.members(description.value(self.shape, SH["in"]))
            return kind, f"must be one of {', '.join(map(description.show, choices))}"
        parameter = SH[self.component[:1].lower() + self.component[1:]] if self.component in _LIMITS else None
        if parameter and (limit := description.value(self.shape, parameter)) is not None:
            return kind, _LIMITS[self.component].format(description.show(limit))
        return kind, f"breaks a shape: {self.report.value(self.node, SH.resultMessage)}"

    def _suggestion(self) -> str:
        description = self.description
        if self.value is None or isinstance(self.value, BNode):
            return ""
        known = description.members(description.value(self.shape, SH["in"]))
        if self.fault == "dangling-channel":
            known = list(self.catalog.processors())
        elif kind := description.value(self.shape, SH["class"]):
            known = description.instances(kind)
        return did_you_mean(description.show(self.value).strip('"'), map(description.show, known))

    def _allowed(self) -> list[Node]:
        description = self.description
        declared = [known.path for known in self.catalog.properties_of_shape(self.shape)]
        ignored = description.members(description.value(self.shape, SH.ignoredProperties))
        return [path for path in dict.fromkeys([*declared, *ignored]) if path not in ANNOTATIONS]

    def _is_reader(self) -> bool:
        return self.description.value(self.path or self.node, SH.inversePath) == READER_SIDE[0]

    def _missing_channel(self) -> None:
        description = self.description
        if description.get(self.focus, JVM.idle) is True:
            return
        port, reader = description.text(self.shape, JVM.name), self._is_reader()
        name = "<this>" if isinstance(self.focus, BNode) else description.show(self.focus)
        _, target, default = READER_SIDE if reader else WRITER_SIDE
        ends = f"jvm:input <producer> ; jvm:output {name}" if reader else f"jvm:input {name} ; jvm:output <consumer>"
        named = "" if port == default else f' ; {description.show(target)} "{port}"'
        hint = f"add: [] a jvm:Channel ; {ends}{named} ."
        description.report_wiring("missing-channel", f"{self._subject()} {self.message}", hint, self.focus)

    def _unknown_port(self) -> None:
        description, declaration, channel = self.description, self.catalog.of(self.focus), self.value
        if declaration is None or channel is None:
            return
        if self.catalog.of(channel):
            return  # A processor with jvm:input or jvm:output of its own, which its closed shape reports.
        reader = self._is_reader()
        (_, target, default), other = (READER_SIDE, WRITER_SIDE) if reader else (WRITER_SIDE, READER_SIDE)
        role, ports = ("reader", declaration.readers) if reader else ("writer", declaration.writers)
        name = description.text(channel, target, default)
        message = f'{self._subject()} has no {role} "{name}"'
        hint = f"its {role}s: {quoted(ports)}" if ports else f"it has no {role}s"
        far = self.catalog.of(description.value(channel, other[0]) or channel)
        far_ports = (far.writers if reader else far.readers) if far else {}
        crossed = description.value(channel, other[1])
        if description.value(channel, target) is not None and name in far_ports and name not in ports:
            swapped = True
        else:
            swapped = isinstance(crossed, Literal) and str(crossed) in ports and str(crossed) not in far_ports
        if swapped:
            message += "; jvm:inputTarget and jvm:outputTarget look swapped"
            hint = "jvm:inputTarget names the consumer's reader, and jvm:outputTarget the producer's writer"
        elif not ports:
            hint += "; a channel runs from its jvm:input to its jvm:output"
        else:
            message += did_you_mean(name, ports, '"')
        description.report_wiring("unknown-port", message, hint, channel, target)
