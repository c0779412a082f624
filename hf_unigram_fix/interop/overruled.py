"""Telling the user when `AutoTokenizer` will not load a folder's tokenizer as it is saved.

Beside the config of a few types of model, it ignores the class that the folder names. The class
that it takes builds a pipeline of its own. No saved form prevents that, short of shipping code.
"""

from ..errors import InputError, warn
from ..hf.compat import batch_decoder, batch_encoder, build, describe, has_transformers_5
from ..hf.config import CONFIG_FILE, MODEL_CONFIG_FILE
from ..hf.folder import PLAIN_CLASS, PLAIN_CLASSES, TOKENIZER_FILE
from ..hf.location import Location
from .in_transformers import load_with_transformers

# Importing transformers to ask for these would cost every command some seconds.
OVERRULING_MODEL_TYPES = (
    "hyperclovax_vision_v2",
    "qwen2",
    "qwen3_5",
    "qwen3_5_moe",
    "qwen3_5_moe_text",
    "qwen4_exp",
    "siglip2",
)
# These show a normalizer, a way to spell spaces, and the cuts at digits and at combining marks.
_SAMPLES = ["It is  so.\n\n    if x:", "Cafe\u0301 ﬁn", "1234567 10 000", "नमस्ते दुनिया", "don't"]


def warn_if_overruled(source: Location) -> None:
    if not source.is_local or source.find(TOKENIZER_FILE) is None:
        return
    if source.read_json(CONFIG_FILE).get("tokenizer_class") not in PLAIN_CLASSES:
        return
    model_type = source.read_json(MODEL_CONFIG_FILE).get("model_type")
    if model_type in OVERRULING_MODEL_TYPES and not _is_known_to_load_as_saved(source):
        warn(
            f"Beside the {MODEL_CONFIG_FILE} of a {model_type} model, AutoTokenizer replaces the "
            f"pipeline of the tokenizer in {source.name}, so ids and decoded text come out wrong. "
            f"Load it with {PLAIN_CLASS}.from_pretrained and hand that object to pipeline, or keep "
            "the tokenizer in a folder of its own."
        )


def _is_known_to_load_as_saved(source: Location) -> bool:
    if not has_transformers_5():
        return False
    try:
        loaded = describe(load_with_transformers(source).backend_tokenizer)
        results = []
        for tokenizer in (build(source.read_json(TOKENIZER_FILE)), build(loaded)):
            ids = batch_encoder(tokenizer)(_SAMPLES)
            results.append((ids, batch_decoder(tokenizer)(ids)))
    except InputError:
        return False
    return results[0] == results[1]
