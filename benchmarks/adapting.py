"""What `adapt` costs published models before any fine-tuning.

python -m benchmarks.adapting DATA

DATA is a folder with corpora/ and models/. The models come from the Hub.
"""

import lzma
import sys
import tarfile
import tempfile
from pathlib import Path

from hf_unigram_fix import train
from hf_unigram_fix.transformers import adapt

GPT2 = "distilbert/distilgpt2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
BERT = "google-bert/bert-base-uncased"
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def unpack(data: Path, place: Path) -> None:
    for name in ("pride.train", "pride.test", "docs.train", "docs.test"):
        text = lzma.decompress((data / "corpora" / f"{name}.txt.xz").read_bytes())
        (place / f"{name}.txt").write_bytes(text)
    with tarfile.open(data / "corpora" / "parallel.tar.xz") as archive:
        for name in ("ru.train", "ru.test", "de.test"):
            member = archive.extractfile(f"parallel/{name}.txt")
            assert member is not None
            (place / f"{name}.txt").write_bytes(member.read())


def main(data: Path, place: Path) -> None:
    unpack(data, place)

    def measure(label: str, model: str, corpus: str | None, held_out: list[str], **change) -> None:
        result = adapt(
            model,
            corpus and place / f"{corpus}.train.txt",
            place / "model",
            held_out=[place / f"{name}.test.txt" for name in held_out],
            show_progress=False,
            **change,
        )
        parameters = result.parameters_after / result.parameters_before - 1
        for name, source in zip(held_out, result.sources, strict=True):
            tokens = source.tokens_after / source.tokens_before - 1
            quality = f"cosine {source.cosine or 0:.3f}"
            if source.cosine is None:
                quality = f"{source.bits_per_byte_before:.2f} to {source.bits_per_byte_after:.2f}"
            print(
                f"| {label} | {parameters:+.0%} | {name} | {tokens:+.0%} | {quality} |", flush=True
            )

    train(place / "pride.train.txt", place / "llm", 8000, show_progress=False)
    tokenizers = {"llm": place / "llm", "Llama 2": data / "models/llama2.model", "SmolLM2": SMOLLM}
    for name, tokenizer in tokenizers.items():
        measure(
            f"DistilGPT2 gets the tokenizer of {name}", GPT2, None, ["pride"], tokenizer=tokenizer
        )
    measure("DistilGPT2 is trimmed to 12,000", GPT2, "pride", ["pride", "docs"], vocab_size=12_000)
    growth = {"add": 1000, "only_script": "Cyrillic"}
    measure("SmolLM2 grows by 1,000 Cyrillic pieces", SMOLLM, "ru", ["ru", "pride"], **growth)
    measure("BERT grows by 2,000", BERT, "docs", ["docs", "pride"], add=2000)
    measure("The encoder is trimmed to 32,000", ENCODER, "docs", ["docs", "de"], vocab_size=32_000)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
