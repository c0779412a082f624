"""Each spelling agrees with the steps of tokenizers that it stands for."""

import numpy as np
import pytest

from hf_unigram_fix.hf.pipeline import Pipeline
from hf_unigram_fix.kernels.arrays import code_points, offsets_of, pack_strings

from ..pipelines import tokenizer_with_pipeline, words_by_pipeline
from ..support import METASPACE

TEXTS = [" plain", " né", " 語 😀", " a  b"]
WHOLE_METASPACE = METASPACE | {"split": False, "prepend_scheme": "never"}
STEPS = {
    "the usual mark": WHOLE_METASPACE,
    "another mark": WHOLE_METASPACE | {"replacement": "_"},
    "bytes": {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": False,
    },
}


@pytest.mark.parametrize("name", STEPS)
def test_a_spelling_goes_from_text_to_the_pipelines_words_and_back(name):
    tokenizer = tokenizer_with_pipeline([], STEPS[name])
    spelling = Pipeline.from_tokenizer(tokenizer).spelling

    words = [spelling.to_piece(text) for text in TEXTS]
    assert set(words) == set(words_by_pipeline(tokenizer, TEXTS))
    assert [spelling.to_text(word) for word in words] == TEXTS

    sizes = spelling.text_bytes(pack_strings(words))
    assert sizes.tolist() == [len(text.encode()) for text in TEXTS]

    offsets = offsets_of([len(word) for word in words])
    characters = spelling.characters_of(code_points("".join(words)), offsets)
    assert "".join(map(chr, characters.points)) == "".join(TEXTS)
    assert np.diff(characters.offsets).tolist() == [len(text) for text in TEXTS]
    assert characters.widths.sum() == offsets[-1]
