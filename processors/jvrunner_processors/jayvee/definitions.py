"""States each definition of a model in the vocabulary that Turtle uses."""

from lark import Token
from rdflib import RDF, RDFS, SH, XSD, BNode, Literal, URIRef
from rdflib.term import Node

from jvrunner import did_you_mean
from jvrunner.language import JVM
from jvrunner_processors.jayvee.scopes import Binding, Scope
from jvrunner_processors.jayvee.syntax import (
    Block,
    Composite,
    Constraint,
    Kind,
    Pipeline,
    Property,
    Rule,
    Setting,
    Transform,
    ValueType,
)
from jvrunner_processors.jayvee.values import expression, term, typed

_RENAMED = {
    "use": "uses",
    "inputColumn": "inputColumns",
    "enoding": "encoding",
    "whitelist": "allowlist",
    "blacklist": "denylist",
    "WhitelistConstraint": "AllowlistConstraint",
    "BlacklistConstraint": "DenylistConstraint",
}
_CONSTRAINT_TYPES = [f"{kind}Constraint" for kind in ("Allowlist", "Denylist", "Length", "Range", "Regex")]
_DATATYPES: dict[Node, Node] = {
    JVM.text: XSD.string,
    JVM.integer: XSD.integer,
    JVM.decimal: XSD.decimal,
    JVM.boolean: XSD.boolean,
}
# The types that only the property of a composite can have.
_SHAPES: dict[str, list[tuple[Node, Node]]] = {
    "Regex": [(SH.datatype, XSD.string), (JVM.syntax, JVM.Regex)],
    "CellRange": [(SH.datatype, XSD.string)],
    "Transform": [(SH["class"], JVM.Transform)],
    "Constraint": [(SH.nodeKind, SH.BlankNodeOrIRI)],
    "ValuetypeAssignment": [(SH.nodeKind, SH.BlankNode)],
    "ValuetypeDefinition": [(SH["class"], JVM.ValueType)],
}


def state(binding: Binding) -> None:
    scope, node, definition = binding.inner, binding.node, binding.definition
    say = scope.source.say
    match definition:
        case Pipeline():
            say(node, definition.name, (RDF.type, JVM.Pipeline))
        case Composite():
            say(node, definition.name, (RDF.type, JVM.Processor), (RDF.type, SH.NodeShape), (SH.targetClass, node))
        case Property():
            _property(scope, node, definition)
        case Block():
            _block(scope, node, definition)
        case ValueType():
            _value_type(scope, node, definition)
        case Constraint():
            _constraint(scope, node, definition)
        case Transform():
            _transform(scope, node, definition)


def _block(scope: Scope, node: Node, block: Block) -> None:
    faulty = scope.source.description.faulty
    if (kind := scope.resolve(block.type, Kind.BLOCK_TYPE)) in faulty:
        faulty.add(node)
        return
    scope.source.say(node, block.name, (RDF.type, kind))
    _settings(scope, node, block.settings, scope.find(block.type, Kind.BLOCK_TYPE))


def _settings(scope: Scope, node: Node, settings: list[Setting], composite: Binding | None = None) -> None:
    source, description = scope.source, scope.source.description
    for name, value in settings:
        current = name if composite else _RENAMED.get(name, name)
        path = URIRef(f"{composite.node}#{name}") if composite else JVM[current]
        if composite:
            description.labels[path] = str(name)
        if description.values(node, path):
            source.error(name, "repeated-property", f"{description.show(node)} sets {current} twice", "remove one")
        else:
            source.say(node, name, (path, term(scope, value, "" if composite else current)))


def _property(scope: Scope, path: Node, declared: Property) -> None:
    source, name = scope.source, declared.name
    shape = source.say(BNode(), name, (SH.path, path))
    if declared.member_type is None:
        source.say(shape, name, *_value_shape(scope, declared.type), (SH.maxCount, Literal(1)))
    elif declared.type == "Collection":
        source.say(shape, name, (JVM.each, source.say(BNode(), name, *_value_shape(scope, declared.member_type))))
    else:
        source.error(declared.type, "wrong-type", f"{declared.type} has no members", "a list is a Collection<…>")
    if declared.default is None:
        source.say(shape, name, (SH.minCount, Literal(1)))
    else:
        # No default can depend on another property, so its names are looked up outside the composite.
        source.say(shape, name, (SH.defaultValue, term(scope.parent or scope, declared.default)))
    source.say(URIRef(str(path).rpartition("#")[0]), name, (SH.property, shape))


def _value_shape(scope: Scope, kind: Token) -> list[tuple[Node, Node]]:
    if kind in _SHAPES and not scope.find(kind, Kind.VALUE_TYPE):
        return _SHAPES[kind]
    root = scope.root_type(kind)
    return [(SH.datatype, _DATATYPES[root]) if root in _DATATYPES else (SH.nodeKind, SH.Literal)]


def _value_type(scope: Scope, node: Node, defined: ValueType) -> None:
    source, name = scope.source, defined.name
    source.say(node, name, (RDF.type, JVM.ValueType))
    if bool(defined.base) == bool(defined.fields):
        hint = f"write `valuetype {name} oftype text {{ … }}` or `valuetype {name} {{ property … }}`"
        source.error(name, "wrong-type", f"{name} needs either a base type or properties", hint)
        source.description.faulty.add(node)
    elif defined.base:
        source.say(node, defined.base, (JVM.base, scope.resolve(defined.base, Kind.VALUE_TYPE)))
    else:
        fields = [(typed(scope, field.name, *field), field.name) for field in defined.fields]
        source.say(node, defined.fields[0].name, (JVM.fields, source.items(fields)))
    for rule in defined.rules:
        source.say(node, rule.name, (JVM.constraint, _rule(scope, rule, [field.name for field in defined.fields])))


def _rule(scope: Scope, rule: Rule, fields: list[Token]) -> Node:
    say, label = scope.source.say, (RDFS.label, Literal(str(rule.name)))
    if not isinstance(rule.test, Token):
        test = expression(scope, rule.test, fields or ["value"])
        return say(BNode(), rule.name, (RDF.type, JVM.ExpressionConstraint), label, (JVM.expression, test))
    constraint = scope.resolve(rule.test, Kind.CONSTRAINT)
    if not (field := rule.field or next(iter(fields), None)):
        return constraint
    on_field = [(RDF.type, JVM.FieldConstraint), (JVM.field, Literal(str(field))), (JVM.constraint, constraint)]
    return say(BNode(), rule.name, *on_field)


def _constraint(scope: Scope, node: Node, constraint: Constraint) -> None:
    source, kind = scope.source, constraint.type
    if not isinstance(constraint.body, list):
        source.say(node, constraint.name, (RDF.type, JVM.ExpressionConstraint))
        # Models put a constraint `on` the very type that lists it, which is a cycle unless only the base counts.
        source.say(node, kind, (JVM.on, scope.root_type(kind)))
        source.say(node, constraint.body, (JVM.expression, expression(scope, constraint.body, ["value"])))
    elif (current := _RENAMED.get(kind, kind)) in _CONSTRAINT_TYPES:
        source.say(node, constraint.name, (RDF.type, JVM[current]))
        _settings(scope, node, constraint.body)
    else:
        message = f"no type of constraint is named {kind}{did_you_mean(kind, _CONSTRAINT_TYPES)}"
        source.error(kind, "unknown-name", message, f"there are {', '.join(_CONSTRAINT_TYPES)}")
        source.description.faulty.add(node)


def _transform(scope: Scope, node: Node, transform: Transform) -> None:
    source = scope.source
    inputs = [port for port in transform.ports if port.direction == "from"]
    outputs = [port for port in transform.ports if port.direction == "to"]
    if len(outputs) != 1 or [assignment.name for assignment in transform.assignments] != [outputs[0].name]:
        name = outputs[0].name if outputs else "result"
        at = next((each.name for each in transform.assignments if each.name != name), transform.name)
        message = f"{transform.name} needs one output, and one expression for it"
        source.error(at, "wrong-value", message, f"write: to {name} oftype …; {name}: …;")
        source.description.faulty.add(node)
        return
    (output,), ((_, value),) = outputs, transform.assignments
    ports = source.items([(typed(scope, port.name, port.name, port.type), port.name) for port in inputs])
    source.say(node, transform.name, (RDF.type, JVM.Transform))
    source.say(node, inputs[0].name if inputs else transform.name, (JVM["from"], ports))
    source.say(node, output.name, (JVM.to, typed(scope, output.name, output.name, output.type)))
    source.say(node, value, (JVM.expression, expression(scope, value, [port.name for port in inputs])))
