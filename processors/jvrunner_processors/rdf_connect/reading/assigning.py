"""Decides which processors run, and on which runner."""

from rdflib import RDF
from rdflib.term import Node

from jvrunner import did_you_mean, shown_path
from jvrunner.language import CHANNEL_CLASSES, JVM, Description
from jvrunner_processors.rdf_connect.reading.definitions import Definitions
from jvrunner_processors.rdf_connect.reading.shapes import flattened
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFC

_RUNNER_FILES: dict[Node, str] = {
    RDFC.jsImplementationOf: "<node_modules/@rdfc/js-runner/index.ttl>",
    RDFC.pyImplementationOf: "the index.ttl of the Python package rdfc_runner",
}


class Assignment:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions, self._description = definitions, definitions.description
        description = definitions.description
        self.runners: dict[Node, Node | None] = {}
        """The processors that run, each with its runner unless that has a fault."""
        self.undefined: list[Node] = []
        """What is listed as a processor, but has no known class."""
        self.left_out: list[Node] = []
        pipelines = description.instances(RDFC.Pipeline) or description.subjects(RDFC.consistsOf)
        self.pipelines = [each for each in pipelines if is_in_main_file(description, each)] or pipelines
        for pipeline in self.pipelines:
            for part in flattened(description, description.values(pipeline, RDFC.consistsOf)):
                self._assign_part(part)
        channels = description.instances(*CHANNEL_CLASSES)
        joined = {description.value(channel, end) for channel in channels for end in (JVM.input, JVM.output)}
        for owner in description.subjects(JVM.chain):
            joined.update(flattened(description, description.values(owner, JVM.chain)))
        for node in definitions.instances():
            if node in self.runners:
                continue
            if node in joined or node in description.parents or not self.pipelines:
                self.runners[node] = self._runner_by_class(node)
            else:
                self.left_out.append(node)
                message = f"{description.title(node)} is in no runner, so it does not run"
                description.warn("no-runner", message, "add it to an rdfc:processor, or remove it", node)

    def command(self, runner: Node) -> str:
        """The pipeline's own file can override that of a package."""
        description = self._description
        commands = description.values(runner, RDFC.command)
        own = [each for each in commands if is_in_main_file(description, runner, RDFC.command, each)]
        return str(next(iter(own + commands), ""))

    def _assign_part(self, part: Node) -> None:
        description, definitions, show = self._description, self._definitions, self._description.show
        runner = self._instantiated(part)
        for node in flattened(description, description.values(part, RDFC.processor)):
            kind = definitions.kind(node)
            if kind is None:
                self._report_undefined(part, node)
            elif node in self.runners and self.runners[node] != runner:
                message = f"{description.title(node)} is in two runners"
                description.report("wrong-runner", message, "remove it from one", part, RDFC.processor, node)
            elif runner and not definitions.language(kind, runner):
                self.runners[node] = None
                able = definitions.runners_of(kind)
                hint = f"move it to a part with rdfc:instantiates {show(able[0])}" if able else self._import_hint(kind)
                message = f"{show(runner)} cannot run {description.title(node)}"
                description.report("wrong-runner", message, hint, part, RDFC.processor, node)
            else:
                self.runners[node] = runner

    def _instantiated(self, part: Node) -> Node | None:
        description, definitions, show = self._description, self._definitions, self._description.show
        runners = description.values(part, RDFC.instantiates)
        if len(runners) != 1:
            kind = "repeated-property" if runners else "missing-property"
            message = "each rdfc:consistsOf needs one rdfc:instantiates"
            description.report(kind, message, "like: rdfc:instantiates rdfc:NodeRunner", part)
            return None
        runner = runners[0]
        if runner in definitions.runners or description.value(runner, RDFC.grpc):
            return self._startable(runner, part, RDFC.instantiates)
        if definitions.is_complete:
            message = f"unknown runner {show(runner)}" + did_you_mean(show(runner), map(show, definitions.runners))
            hint = "import the file that gives it an rdfc:command and an rdfc:handlesSubjectsOf"
            description.report("no-runner", message, hint, part, RDFC.instantiates)
        return None

    def _startable(self, runner: Node, *place: Node) -> Node | None:
        description = self._description
        if self.command(runner).strip():
            return runner
        problem = "has no rdfc:command"
        if description.value(runner, RDFC.grpc) or RDFC.TcpRunner in description.values(runner, RDF.type):
            problem = "is a remote runner (rdfc:TcpRunner), which jvrunner does not connect to"
        hint = "use a runner with an rdfc:command, which jvrunner starts itself"
        description.report("no-runner", f"{description.show(runner)} {problem}", hint, *place)
        return None

    def _runner_by_class(self, node: Node) -> Node | None:
        kind = self._definitions.kind(node)
        assert kind
        if able := self._definitions.runners_of(kind):
            in_use = [runner for runner in able if runner in self.runners.values()]
            return self._startable([*in_use, *filter(self.command, able), *able][0], node)
        if self._definitions.is_complete:
            message = f"no runner is imported that can run {self._description.title(node)}"
            self._description.report("no-runner", message, self._import_hint(kind), node)
        return None

    def _import_hint(self, kind: Node) -> str:
        language = self._definitions.languages[kind][0]
        other = f"a runner with rdfc:handlesSubjectsOf {self._description.show(language)}"
        return f"add an owl:imports of {_RUNNER_FILES.get(language, other)}"

    def _report_undefined(self, part: Node, node: Node) -> None:
        description, definitions, show = self._description, self._definitions, self._description.show
        kind = description.value(node, RDF.type)
        if kind and JVM.Processor in description.values(kind, RDF.type):
            return  # One of ours, which needs no runner.
        self.undefined.append(node)
        if kind is None:
            message = f"rdfc:processor names {show(node)}, but no such processor is described"
            message += did_you_mean(show(node), map(show, definitions.instances()))
            description.report("unknown-class", message, f"add: {show(node)} a …", part, RDFC.processor, node)
        elif definitions.is_complete and node not in description.faulty:
            message = f"unknown class {show(kind)}" + did_you_mean(show(kind), map(show, definitions.languages))
            description.report("unknown-class", message, "its package's Turtle file needs owl:imports", node)


def is_in_main_file(description: Description, *statement: Node) -> bool:
    return description.origin(*statement).location.file == shown_path(description.path)
