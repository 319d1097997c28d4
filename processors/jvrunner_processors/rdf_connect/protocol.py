"""The messages of RDF-Connect's gRPC service, as of @rdfc/proto 0.1.3."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"string": _Field.TYPE_STRING, "bytes": _Field.TYPE_BYTES, "uint32": _Field.TYPE_UINT32}

# The fields of each message are numbered from 1.
_MESSAGES = {
    "Empty": [],
    "Error": ["string cause"],
    "Identify": ["string uri"],
    "Processor": ["string uri", "string config", "string arguments"],
    "Initialized": ["string uri", "Error error"],
    "Message": ["uint32 number", "string channel", "bytes data"],
    "Ack": ["uint32 number", "string channel", "string error"],
    "Close": ["string channel"],
    "Stream": ["uint32 number", "string channel", "string runner"],
    "Chunk": ["bytes data"],
    "StreamPart": ["Stream id", "Chunk chunk"],
    "StreamControl": ["uint32 number", "uint32 chunk"],
    "Log": ["string level", "bytes text", "repeated string entities"],
    "FromRunner": ["Initialized initialized", "Close close", "Identify identify", "Message message", "Ack processed"],
    "ToRunner": [
        "Processor processor",
        "Empty start",
        "Message message",
        "Close close",
        "Stream stream",
        "string pipeline",
        "Ack processed",
    ],
}


def _classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="rdfc.proto")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, declaration in enumerate(fields, 1):
            *repeated, kind, field_name = declaration.split()
            label = _Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            if kind in _SCALARS:
                field.type = _SCALARS[kind]
            else:
                field.type_name = kind
    classes: dict[str, Any] = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
    return classes


_CLASSES = _classes()
FromRunner, ToRunner = _CLASSES["FromRunner"], _CLASSES["ToRunner"]
Log, Empty = _CLASSES["Log"], _CLASSES["Empty"]
Chunk, StreamPart, StreamControl = _CLASSES["Chunk"], _CLASSES["StreamPart"], _CLASSES["StreamControl"]
