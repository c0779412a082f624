"""How many texts each route from a `.model` encodes differently from sentencepiece."""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import sentencepiece
import transformers

import hf_unigram_fix.transformers  # noqa: F401
from hf_unigram_fix import SentencePieceEncoder, convert, from_sentencepiece

from . import parity_texts
from .measure import table

Encode = Callable[[list[str]], list[list[int]]]


def _through(tokenizer: transformers.PreTrainedTokenizerFast) -> Encode:
    options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
    return lambda texts: tokenizer(texts, **options)["input_ids"]


def _routes(model: Path, folder: Path, is_bpe: bool) -> dict[str, Encode]:
    tokenizer = from_sentencepiece(model)
    tokenizer.encode_special_tokens = True
    routes = {
        "encoder": SentencePieceEncoder(model).encode_batch,
        "tokenizer": lambda texts: [
            one.ids for one in tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        ],
    }
    for _ in range(2):
        transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(
            folder := folder / "again"
        )
    routes["AutoTokenizer"] = _through(transformers.AutoTokenizer.from_pretrained(folder))
    (bare := folder / "bare").mkdir()
    shutil.copy(model, bare / "tokenizer.model")
    for name in ("LlamaTokenizer", "TokenizersBackend") if is_bpe else ():
        routes[name] = _through(getattr(transformers, name).from_pretrained(bare))
    return routes


def report(models: dict[str, Path], corpora: Path, code: tuple[Path, ...], folder: Path) -> str:
    common = parity_texts.corpus_texts(corpora, 1.0)
    common |= {
        "code": parity_texts.code_blocks(20_000, code),
        "awkward": parity_texts.awkward_strings(15_000),
    }
    rows = []
    for name, model in models.items():
        print(f"parity: {name}", file=sys.stderr)
        real = sentencepiece.SentencePieceProcessor(str(model))
        glued = parity_texts.glued_strings(real.id_to_piece(list(range(len(real)))), 15_000)
        kinds = common | {"glued": glued}
        texts = [text for some in kinds.values() for text in some]
        start = time.perf_counter()
        result = convert(model, folder / name)
        row, expected = (
            [name, result.form, f"{time.perf_counter() - start:.0f}"],
            real.encode(texts),
        )
        for encode in _routes(
            model, folder / name, "Unigram" not in "".join(result.obstacles)
        ).values():
            batches = (encode(texts[at : at + 5000]) for at in range(0, len(texts), 5000))
            found = (ids for batch in batches for ids in batch)
            row.append(f"{sum(one != other for one, other in zip(found, expected, strict=True)):,}")
        rows.append([*row, "", ""][:8])
    header = ("Model", "Form", "Seconds to convert", "Encoder", "Tokenizer", "`AutoTokenizer`")
    sizes = ", ".join(f"{len(some):,} {kind}" for kind, some in kinds.items())
    header += ("`LlamaTokenizer`", "`TokenizersBackend`")
    return f"{len(texts):,} texts: {sizes}.\n\n{table(header, rows)}"
