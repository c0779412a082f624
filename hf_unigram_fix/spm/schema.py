"""The fields of SentencePiece's `ModelProto` that this package uses.

The schema module of sentencepiece loads only on the protobuf that it was generated with or a newer
one. This schema is built at run time, so any protobuf will do. Other fields pass through unread.
"""

from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


class Field(NamedTuple):
    """A field of a protobuf message, as a .proto file declares it."""

    number: int
    value_type: str  # One of protobuf's scalar types, or the name of a message.
    default: str | None = None


# The fields of each message. Texts are declared as bytes, because a damaged one must not fail
# inside the parser.
MESSAGES: dict[str, dict[str, Field]] = {
    "Piece": {
        "piece": Field(1, "bytes"),
        "score": Field(2, "float"),
        "type": Field(3, "int32", default="1"),
    },
    "TrainerSpec": {
        "input": Field(1, "bytes"),
        "model_prefix": Field(2, "bytes"),
        "model_type": Field(3, "int32", default="1"),
        "vocab_size": Field(4, "int32", default="8000"),
        "input_format": Field(7, "bytes"),
        "character_coverage": Field(10, "float", default="0.9995"),
        "input_sentence_size": Field(11, "uint64"),
        "seed_sentencepiece_size": Field(14, "int32", default="1000000"),
        "shrinking_factor": Field(15, "float", default="0.75"),
        "num_threads": Field(16, "int32", default="16"),
        "num_sub_iterations": Field(17, "int32", default="2"),
        "max_sentence_length": Field(18, "int32", default="4192"),
        "shuffle_input_sentence": Field(19, "bool", default="true"),
        "max_sentencepiece_length": Field(20, "int32", default="16"),
        "split_by_unicode_script": Field(21, "bool", default="true"),
        "split_by_whitespace": Field(22, "bool", default="true"),
        "split_by_number": Field(23, "bool", default="true"),
        "treat_whitespace_as_suffix": Field(24, "bool"),
        "split_digits": Field(25, "bool"),
        "allow_whitespace_only_pieces": Field(26, "bool"),
        "control_symbols": Field(30, "bytes"),
        "user_defined_symbols": Field(31, "bytes"),
        "vocabulary_output_piece_score": Field(32, "bool", default="true"),
        "hard_vocab_limit": Field(33, "bool", default="true"),
        "use_all_vocab": Field(34, "bool"),
        "byte_fallback": Field(35, "bool"),
        "required_chars": Field(36, "bytes"),
        "unk_id": Field(40, "int32"),
        "bos_id": Field(41, "int32", default="1"),
        "eos_id": Field(42, "int32", default="2"),
        "pad_id": Field(43, "int32", default="-1"),
        "unk_surface": Field(44, "bytes"),
        "unk_piece": Field(45, "bytes", default="<unk>"),
        "bos_piece": Field(46, "bytes", default="<s>"),
        "eos_piece": Field(47, "bytes", default="</s>"),
        "pad_piece": Field(48, "bytes", default="<pad>"),
        "pretokenization_delimiter": Field(53, "bytes"),
        "auto_character_coverage": Field(55, "bool"),
    },
    "NormalizerSpec": {
        "name": Field(1, "bytes"),
        "precompiled_charsmap": Field(2, "bytes"),
        "add_dummy_prefix": Field(3, "bool", default="true"),
        "remove_extra_whitespaces": Field(4, "bool", default="true"),
        "escape_whitespaces": Field(5, "bool", default="true"),
        "normalization_rule_tsv": Field(6, "bytes"),
    },
    "ModelProto": {
        "pieces": Field(1, "Piece"),
        "trainer_spec": Field(2, "TrainerSpec"),
        "normalizer_spec": Field(3, "NormalizerSpec"),
        "denormalizer_spec": Field(5, "NormalizerSpec"),
    },
}
REPEATED = ("pieces", "input", "control_symbols", "user_defined_symbols")  # Fields that are lists.


def _declare_field(message: Any, name: str, field: Field) -> None:
    declared = message.field.add(name=name, number=field.number, default_value=field.default)
    declared.label = declared.LABEL_REPEATED if name in REPEATED else declared.LABEL_OPTIONAL
    if field.value_type in MESSAGES:
        declared.type = declared.TYPE_MESSAGE
        declared.type_name = f".{field.value_type}"
    else:
        declared.type = getattr(declared, f"TYPE_{field.value_type.upper()}")


def _build_classes() -> dict[str, Any]:
    """The protobuf class of each of the MESSAGES, by name."""
    file = descriptor_pb2.FileDescriptorProto(name="model.proto", syntax="proto2")
    for message_name, fields in MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, field in fields.items():
            _declare_field(message, name, field)

    pool = descriptor_pool.DescriptorPool()  # A private pool, so that no other schema clashes.
    pool.AddSerializedFile(file.SerializeToString())
    return {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in MESSAGES
    }


# All are kept, since protobuf 4 crashes once an inner message's class is collected.
_CLASSES = _build_classes()
ModelProto = _CLASSES["ModelProto"]
