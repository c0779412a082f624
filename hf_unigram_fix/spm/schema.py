"""The fields of SentencePiece's `ModelProto` that we use.

The schema module of sentencepiece loads only on the protobuf that it was generated with or a newer
one. This one is built at run time, so any protobuf will do. Other fields pass through unread.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# For each message, its fields: (number, type, default). Texts are bytes, because a damaged one
# must not fail inside the parser.
MESSAGES: dict[str, dict[str, tuple[int, str, str | None]]] = {
    "Piece": {"piece": (1, "bytes", None), "score": (2, "float", None), "type": (3, "int32", "1")},
    "TrainerSpec": {
        "input": (1, "bytes", None),
        "model_prefix": (2, "bytes", None),
        "model_type": (3, "int32", "1"),
        "vocab_size": (4, "int32", "8000"),
        "input_format": (7, "bytes", None),
        "character_coverage": (10, "float", "0.9995"),
        "input_sentence_size": (11, "uint64", None),
        "seed_sentencepiece_size": (14, "int32", "1000000"),
        "shrinking_factor": (15, "float", "0.75"),
        "num_threads": (16, "int32", "16"),
        "num_sub_iterations": (17, "int32", "2"),
        "max_sentence_length": (18, "int32", "4192"),
        "shuffle_input_sentence": (19, "bool", "true"),
        "max_sentencepiece_length": (20, "int32", "16"),
        "split_by_unicode_script": (21, "bool", "true"),
        "split_by_whitespace": (22, "bool", "true"),
        "split_by_number": (23, "bool", "true"),
        "treat_whitespace_as_suffix": (24, "bool", None),
        "split_digits": (25, "bool", None),
        "allow_whitespace_only_pieces": (26, "bool", None),
        "control_symbols": (30, "bytes", None),
        "user_defined_symbols": (31, "bytes", None),
        "vocabulary_output_piece_score": (32, "bool", "true"),
        "hard_vocab_limit": (33, "bool", "true"),
        "use_all_vocab": (34, "bool", None),
        "byte_fallback": (35, "bool", None),
        "required_chars": (36, "bytes", None),
        "unk_id": (40, "int32", None),
        "bos_id": (41, "int32", "1"),
        "eos_id": (42, "int32", "2"),
        "pad_id": (43, "int32", "-1"),
        "unk_surface": (44, "bytes", None),
        "unk_piece": (45, "bytes", "<unk>"),
        "bos_piece": (46, "bytes", "<s>"),
        "eos_piece": (47, "bytes", "</s>"),
        "pad_piece": (48, "bytes", "<pad>"),
        "pretokenization_delimiter": (53, "bytes", None),
        "auto_character_coverage": (55, "bool", None),
    },
    "NormalizerSpec": {
        "name": (1, "bytes", None),
        "precompiled_charsmap": (2, "bytes", None),
        "add_dummy_prefix": (3, "bool", "true"),
        "remove_extra_whitespaces": (4, "bool", "true"),
        "escape_whitespaces": (5, "bool", "true"),
        "normalization_rule_tsv": (6, "bytes", None),
    },
    "ModelProto": {
        "pieces": (1, "Piece", None),
        "trainer_spec": (2, "TrainerSpec", None),
        "normalizer_spec": (3, "NormalizerSpec", None),
        "denormalizer_spec": (5, "NormalizerSpec", None),
    },
}
REPEATED = ("pieces", "input", "control_symbols", "user_defined_symbols")


def _classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="model.proto", syntax="proto2")
    for message_name, fields in MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, kind, default) in fields.items():
            field: Any = message.field.add(name=name, number=number, default_value=default)
            field.label = field.LABEL_REPEATED if name in REPEATED else field.LABEL_OPTIONAL
            if kind in MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()  # Of our own, so that no other schema clashes.
    pool.AddSerializedFile(file.SerializeToString())
    found = map(pool.FindMessageTypeByName, MESSAGES)
    return {message.name: message_factory.GetMessageClass(message) for message in found}


# All are kept, since protobuf 4 crashes once an inner message's class is collected.
_CLASSES = _classes()
ModelProto = _CLASSES["ModelProto"]
