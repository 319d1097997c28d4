"""A plan as the source of a diagram."""

import json
import re

from jvrunner.planning.model import Plan, Route


def mermaid(plan: Plan) -> str:
    def text(label: str) -> str:
        return re.sub(r"[^\w .,:/()-]", lambda odd: f"#{ord(odd[0])};", label)

    ids, lines = _ids(plan), ["flowchart LR"]
    for number, (host, copies) in enumerate(plan.hosts().items()):
        lines.append(f'    subgraph h{number} ["{text(host)}"]')
        lines += [f'        {ids[copy.name]}["{text(copy.name)}<br>{text(copy.step.kind)}"]' for copy in copies]
        lines.append("    end")
    for route in plan.routes:
        arrow = "-.->" if route.transport == "http" else "-->"
        lines.append(f'    {ids[route.producer]} {arrow}|"{text(_label(route))}"| {ids[route.consumer]}')
    return "\n".join(lines)


def dot(plan: Plan) -> str:
    def text(*lines: str) -> str:
        return json.dumps("\n".join(lines), ensure_ascii=False)

    ids, lines = _ids(plan), ["digraph pipeline {", "    rankdir=LR;", "    node [shape=box, style=rounded];"]
    for number, (host, copies) in enumerate(plan.hosts().items()):
        lines += [f"    subgraph cluster_{number} {{", f"        label={text(host)};"]
        lines += [f"        {ids[copy.name]} [label={text(copy.name, copy.step.kind)}];" for copy in copies]
        lines.append("    }")
    for route in plan.routes:
        style = "dashed" if route.transport == "http" else "solid"
        lines.append(
            f"    {ids[route.producer]} -> {ids[route.consumer]} [label={text(_label(route))}, style={style}];"
        )
    return "\n".join([*lines, "}"])


def _ids(plan: Plan) -> dict[str, str]:
    return {name: f"p{number}" for number, name in enumerate(plan.copies)}


def _label(route: Route) -> str:
    ports = (route.channel.writer, route.channel.reader)
    return route.transport + ("" if ports == ("output", "input") else f": {ports[0]} to {ports[1]}")
