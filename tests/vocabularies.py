"""Small tokenizers in each spelling, which load on tokenizers 0.23 and 1.x."""

import json
import re
import string
from collections import Counter

import hf_unigram_fix as huf

from .support import added, prose

BERT_SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
OPTIONS = {
    "byte-level": {"preset": "byte-level"},
    "unigram": {},
    "bpe": {"model": "bpe"},
    "prefixed": {"preset": "sentencepiece"},
}
KINDS = [*OPTIONS, "wordpiece"]


def write_tokenizer(kind, folder, size=700, **options):
    if kind == "wordpiece":
        return _write_word_piece(folder, size)
    options = OPTIONS[kind] | options
    huf.train(texts=prose()[:1500], output=folder, vocab_size=size, show_progress=False, **options)
    return folder


def _write_word_piece(folder, size):
    """As BERT's: with unused pieces, and with every letter both alone and after "##"."""
    letters = [*string.ascii_lowercase, *string.digits, *string.punctuation]
    tokens = [*BERT_SPECIALS, "[unused0]", "[unused1]", *letters, *(f"##{one}" for one in letters)]
    tokens += ["##ing", "##ed", "##tion"]
    words = Counter(re.findall("[a-z]{2,}", " ".join(prose()[:1500])))
    tokens += [word for word, _ in words.most_common(size - len(tokens))]
    flags = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None}
    content = {
        "version": "1.0",
        "added_tokens": [added(token, id_) for id_, token in enumerate(BERT_SPECIALS)],
        "normalizer": {"type": "BertNormalizer", "lowercase": True, **flags},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: id_ for id_, token in enumerate(tokens)},
        },
    }
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(content))
    return folder


def ids_in(folder):
    """The id of each piece and added token, as the file has it."""
    content = json.loads((folder / "tokenizer.json").read_bytes())
    vocab = content["model"]["vocab"]
    if not isinstance(vocab, dict):
        vocab = {piece: id_ for id_, (piece, _) in enumerate(vocab)}
    return vocab | {token["content"]: token["id"] for token in content["added_tokens"]}
