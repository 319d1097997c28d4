"""A check and two parsers. Importing this leaves a file, to show that its code has run."""

from dataclasses import dataclass
from pathlib import Path

from jvrunner.checks import InvalidPipeline, Output, read_turtle

HEX = "https://example.org/paint#hex"

Path("checks-imported").touch()


@dataclass(frozen=True)
class Colour:
    red: int
    green: int
    blue: int


def colour(value):
    if value.text == "unpicklable":
        return lambda: None
    if value.text == "returned":
        return value.error("this fault is returned")
    if len(value.text) != 6:
        raise ValueError("write six hexadecimal digits")
    return Colour(*bytes.fromhex(value.text))


def palette(values):
    """Nodes like [ paint:hex "ff0000" ], or files of such."""
    nodes = [value for value in values if value.statements()]
    nodes += read_turtle(*(value for value in values if value not in nodes))
    given = [value for node in nodes for value in node.values(HEX)]
    if faults := [value.error(f"{value} is no colour") for value in given if len(value.text) != 6]:
        raise InvalidPipeline(faults)
    return [colour(value) for value in given]


def paint(use):
    match use.arguments["slip"]:
        case "raise":
            yield use.arguments["color"]
        case "exit":
            raise SystemExit(0)
        case "text":
            yield "all is well"
        case "writer":
            yield Output(writer="outptu")
        case "return":
            return [use.error("slip", "is returned")]
        case "class":
            yield Output({"red": int})
        case "type":
            yield Output({"red": "int"})
    if use.arguments["palette"] and use.arguments["colour"] not in use.arguments["palette"]:
        yield use.warning("colour", "is not in its palette")
    if use.columns is None:
        return None
    if "red" in use.columns:
        yield use.error(None, 'would paint over "red"', "rename that column")
    yield Output(use.columns | {"red": "integer"})
