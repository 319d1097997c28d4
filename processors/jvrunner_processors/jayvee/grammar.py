"""The grammar of Jayvee: every form that a release since 0.0.8, or the development head, has had."""

from jvrunner.schema.grammar import EXPRESSION, PREFIX_WORDS

OPENING_WORDS = (
    "use", "publish", "builtin", "composite", "pipeline", "block", "pipe",
    "valuetype", "constraint", "transform", "property", "input", "output",
)  # fmt: skip


def _any(words: tuple[str, ...]) -> str:
    return " | ".join(f'"{word}"' for word in words)


def _string(quote: str) -> str:
    """Jayvee ends a string at a quote even after a backslash. That is kept where the value ends there too."""
    early = rf"(\\[^{quote}]|[^{quote}\\])*+\\[{quote}](?=\s*[;,)\]])"
    return rf"{quote}({early}|(\\.|[^{quote}\\])*+{quote})"


# A word is a keyword only where the grammar expects it, so a keyword of one release is still a name in the others.
MODEL = rf"""{EXPRESSION}
model: (use | publication | published | built_in | pipeline | composite | block | _definition)*
use: "use" (aliases | "*") "from" STRING ";"
aliases: "{{" (alias ("," alias)* ","?)? "}}"
alias: NAME ("as" NAME)?
publication: "publish" alias ";"
published: "publish" (built_in | composite | _definition)
built_in: "builtin" NAME NAME (";" | "{{" (port | property)* "}}")
_definition: value_type | constraint | expression_constraint | transform

pipeline: "pipeline" NAME "{{" (block | pipe | _definition)* "}}"
composite: "composite" "blocktype" NAME "{{" (port | property | block | pipe | _definition)* "}}"
!port: ("input" | "output") typed ";"
property: "property" NAME "oftype" NAME ["<" NAME ">"] [":" value] ";"
block: "block" NAME "oftype" NAME settings
pipe: start ("->" NAME)+ ";" | "pipe" "{{" "from" ":" NAME ";" "to" ":" NAME ";" "}}"
!start: NAME | {_any(OPENING_WORDS)}

value_type: "valuetype" NAME ["oftype" NAME] "{{" (member | constraints | rule)* "}}"
?member: "property" typed ";"
constraints: "constraints" ":" "[" (NAME ("," NAME)* ","?)? "]" ";"
rule: "constraint" NAME ":" (expression | NAME "on" NAME) ";"
constraint: "constraint" NAME "oftype" NAME settings
expression_constraint: "constraint" NAME "on" NAME ":" expression ";"
transform: "transform" NAME "{{" (end | assignment)* "}}" -> transform_definition
!end: ("from" | "to") typed ";" -> port
assignment: NAME ":" expression ";" -> setting
typed: NAME "oftype" NAME

settings: "{{" setting* "}}"
setting: NAME ":" value ";"
?value: expression | word | "requires" NAME -> parameter
!word: ({_any(PREFIX_WORDS)}) -> name
%extend primary: CELLS -> cells | STRING ("oftype" | "typed") NAME -> column

CELLS.2: /((range|cell)\b\s*[\w*]+(\s*:\s*[\w*]+)?|(column|row)\b\s*(\w+|\*))(?=\s*([;,)\]]|\/[\/*]))/
%override STRING: /{_string('"')}|{_string("'")}/s
"""
