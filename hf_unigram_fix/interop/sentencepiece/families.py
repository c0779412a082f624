"""What the tokenizer classes of transformers do that a folder's files do not say.

A *family* is the name of such a class or of its model, in lower case and without "-" or "_". So
both the class `XLMRobertaTokenizer` and the model type "xlm-roberta" are "xlmroberta".
"""

import re
from typing import Any, NamedTuple

from ...hf.config import MODEL_CONFIG_FILE
from ...hf.location import Location

# These add the sentinels <extra_id_0>, <extra_id_1> and so on to their model.
T5_FAMILIES = ("t5", "mt5", "umt5", "longt5")
# These number the pieces in their own way.
RENUMBERING_FAMILIES = (
    "xlmroberta",
    "camembert",
    "mbart",
    "mbart50",
    "nllb",
    "pegasus",
    "plbart",
    "xglm",
)


class Templates(NamedTuple):
    """The tokens that a class puts around its input, as items with spaces between them.

    "A" and "B" are the texts, a role such as "eos" stands for its token, and ":1" is a type id.
    """

    single: str  # Around one text.
    pair: str  # Around two.


_TEMPLATES = {
    (*T5_FAMILIES, "siglip"): Templates("A eos", "A eos B eos"),
    ("marian", "pegasus"): Templates("A eos", "A B eos"),
    ("xlmroberta", "camembert", "barthez"): Templates("bos A eos", "bos A eos eos B eos"),
    ("albert", "bigbird", "debertav2", "fnet", "rembert"): Templates(
        "cls A sep", "cls A sep B:1 sep:1"
    ),
    ("xlnet",): Templates("A sep cls:2", "A sep B:1 sep:1 cls:2"),
}


def templates_of_family(family: str) -> Templates | None:
    """The post-processor's templates of a family, or None if we know of none.

    >>> templates_of_family("marian")
    Templates(single='A eos', pair='A B eos')
    """
    for families, templates in _TEMPLATES.items():
        if family in families:
            return templates
    return None


def read_family(source: Location, config: dict[str, Any]) -> str:
    """The family of a folder: that of the class in its tokenizer config, or else of its model."""
    if config.get("extra_ids"):
        return "t5"
    # Nothing is left of a generic class, such as PreTrainedTokenizerFast.
    name = re.sub("Tokenizer.*|^PreTrained.*", "", config.get("tokenizer_class") or "")
    if not name:
        name = str(source.read_json(MODEL_CONFIG_FILE).get("model_type"))
    return re.sub("[-_]", "", name).lower()
