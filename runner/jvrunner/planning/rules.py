"""The faults that make a pipeline impossible to place or to finish."""

from collections.abc import Iterator

from jvrunner.diagnostics import Diagnostic
from jvrunner.pipeline import Pipeline, Step
from jvrunner.planning.groups import Groups, ties


def placement_faults(pipeline: Pipeline) -> Iterator[Diagnostic]:
    steps, groups = pipeline.steps, Groups(pipeline)
    for one, other, reason, location in ties(pipeline):
        start = f"{steps[one].title} and {steps[other].title} must share a process, because {reason}"
        hint = "use jvm:Channel, which suits any placement" if "Memory" in reason else "give them one jvm:host"
        if steps[one].placement.replicas > 1 or steps[other].placement.replicas > 1:
            yield Diagnostic(location, "placement", f"{start}, but each replica has its own", hint)
        elif not groups.join(one, other):
            hosts = f'"{groups.pin(one)}" and "{groups.pin(other)}"'
            yield Diagnostic(location, "placement", f"{start}, but they are on the hosts {hosts}", hint)
    for name, step in steps.items():
        if step.placement.replicas > 1 and (reason := _why_single(pipeline, step)):
            message = f"{step.title} cannot have replicas: {reason}"
            yield Diagnostic(step.location, "placement", message, "remove jvm:replicas")
        if step.traits.needs_end and (streams := pipeline.streams[name]):
            message = f"{step.title} needs the end of its input, but {steps[min(streams)].title} never ends"
            hint = "load the stream into a database or a lake, and work on that"
            yield Diagnostic(step.location, "endless-input", message, hint)


def _why_single(pipeline: Pipeline, step: Step) -> str:
    inputs, outputs = pipeline.inputs[step.name], pipeline.outputs[step.name]
    if not inputs:
        return "it is a source, so each copy would send the same"
    if not step.traits.replicable:
        return "it has to see all of its input"
    if whole := [channel.carries for channel in (*inputs, *outputs) if channel.in_pieces]:
        return f"a {whole[0]} cannot be dealt out among copies"
    if len({channel.reader for channel in inputs}) > 1 and not step.placement.partition_by:
        return "it has several readers, whose messages only jvm:partitionBy brings to the same copy"
    if any(channel.port for channel in inputs):
        return "its copies cannot all listen on one jvm:port"
    return ""
