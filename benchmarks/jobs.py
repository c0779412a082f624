"""One measured job, in a process that imports only what the job needs. It prints its peak memory.

python -m benchmarks.jobs TRAINER TRAIN_FILE VOCAB_SIZE OUTPUT
python -m benchmarks.jobs drop-in stock|ours KIND file|iterator TRAIN_FILE VOCAB_SIZE OUTPUT
python -m benchmarks.jobs count FILE PIPELINE SAMPLE
"""

import os
import sys
import time
from collections.abc import Iterator

from .measure import peak_megabytes

THREADS = int(os.environ.get("THREADS", "2"))
RULES = {
    "byte_fallback": True,
    "split_by_unicode_script": True,
    "split_digits": True,
    "character_coverage": "auto",
}
SENTENCEPIECE = {  # Only its BPE takes automatic coverage from Python.
    "sentencepiece": {"character_coverage": 1.0},
    "sentencepiece-0.9995": {"character_coverage": 0.9995},
    "bpe": {"model_type": "bpe", "auto_character_coverage": True},
}
COMMANDS = {
    "command": ["--model=unigram"],
    "bpe-command": ["--model=bpe"],
    "byte-level": ["--preset=byte-level"],
    # gigabpe cuts words by this pattern, and reads a file by lines.
    "byte-level-gpt2": ["--preset=byte-level", "--pattern=gpt2", "--text-unit=line"],
}
COMMANDS |= {f"{name}-phrases": [*flags, "--phrases"] for name, flags in COMMANDS.items()}
COMMANDS |= {f"{name}-by-lines": [*flags, "--text-unit=line"] for name, flags in COMMANDS.items()}
# The pattern of Qwen's Split. The tests use it too.
QWEN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def lines(path: str) -> Iterator[str]:
    """Without their line ends, as SentencePiece reads them."""
    with open(path, encoding="utf-8", newline="\n") as file:
        for line in file:
            yield line.rstrip("\n")


def train_sentencepiece(name: str, path: str, size: int, output: str) -> None:
    """Under production rules."""
    import sentencepiece

    with open(output, "wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            input=path,
            model_writer=model,
            vocab_size=size,
            byte_fallback=True,
            split_digits=True,
            normalization_rule_name="identity",
            max_sentence_length=1 << 20,
            bos_id=-1,
            eos_id=-1,
            num_threads=THREADS,
            minloglevel=2,
            **SENTENCEPIECE[name],
        )


def train_tokenizers(name: str, path: str, size: int, output: str) -> None:
    """Our recipes under production rules. The stock trainers have none, nor has the fix alone."""
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    options = {"vocab_size": size, "unk_token": "<unk>", "show_progress": False}
    model = models.BPE() if name.endswith("-bpe") else models.Unigram()
    if name == "stock":
        trainer = trainers.UnigramTrainer(**options)
    elif name == "stock-bpe":
        model = models.BPE(unk_token=options.pop("unk_token"), fuse_unk=True)
        trainer = trainers.BpeTrainer(special_tokens=["<unk>"], **options)
    elif name == "our-bpe":
        from hf_unigram_fix import SentencePieceBpeTrainer

        trainer = SentencePieceBpeTrainer(num_threads=THREADS, **options, **RULES)
    else:
        from hf_unigram_fix import FixedUnigramTrainer

        rules = {} if name == "tokenizers" else RULES
        trainer = FixedUnigramTrainer(recipe=name, num_threads=THREADS, **options, **rules)
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.train_from_iterator(lines(path), trainer)
    tokenizer.save(output)


def train_drop_in(library: str, kind: str, source: str, path: str, size: int, output: str) -> None:
    """A usual program for the stock trainers, with the import as its only variable."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    if library == "ours":
        from hf_unigram_fix import trainers
    else:
        from tokenizers import trainers

    options = {"vocab_size": size, "special_tokens": ["[UNK]"], "show_progress": False}
    if library == "ours":
        options["num_threads"] = THREADS
    if kind == "bpe":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(initial_alphabet=alphabet, **options)
    elif kind == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(**options)
    else:
        tokenizer = Tokenizer(models.WordLevel(unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        trainer = trainers.WordLevelTrainer(**options)

    if source == "file":
        tokenizer.train([path], trainer)
    else:
        tokenizer.train_from_iterator(lines(path), trainer)
    tokenizer.save(output)


def spm_train(ours: bool, path: str, size: int, prefix: str) -> None:
    if ours:
        from hf_unigram_fix.sentencepiece import SentencePieceTrainer
    else:
        from sentencepiece import SentencePieceTrainer

    SentencePieceTrainer.train(
        input=path, model_prefix=prefix, vocab_size=size, num_threads=THREADS, minloglevel=2
    )


def train_gigabpe(path: str, size: int, output: str) -> None:
    """With the faster of its two pre-tokenizers."""
    import gigabpe

    gigabpe.train_tokenizer(
        [path], vocab_size=size, output=output, pretokenizer="bytelevel", threads=THREADS
    )


def train_command(choice: list[str], path: str, size: int, output: str) -> None:
    _run_command(["train", path, "-o", output, *choice, f"--vocab-size={size}"])


def sweep_command(name: str, path: str, held_out: str, sizes: str, output: str) -> None:
    flags = [*COMMANDS[name], f"--held-out={held_out}", f"--vocab-sizes={sizes}"]
    _run_command(["sweep", path, "-o", output, *flags])


def _run_command(arguments: list[str]) -> None:
    from hf_unigram_fix.cli import main

    threads = [] if arguments[0] == "evaluate" else [f"--threads={THREADS}"]
    try:
        main([*arguments, *threads])
    except SystemExit as stop:
        if stop.code:
            raise


def count(path: str, pipeline: str, sample: str) -> float:
    """The seconds that counting takes. A small `sample` of the same format loads all code first."""
    from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

    from hf_unigram_fix import count_words

    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    if pipeline in ("nfc", "nfkc"):
        tokenizer.normalizer = getattr(normalizers, pipeline.upper())()
    elif pipeline == "qwen":
        tokenizer.normalizer = normalizers.NFC()
        split = pre_tokenizers.Split(Regex(QWEN), "isolated")
        spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, spell])
    elif pipeline == "unknown":
        tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r" ?\b\w+"), "isolated")
    field = "messages.content" if ".chats." in path else "text"
    count_words(tokenizer, sample, text_field=field)
    start = time.perf_counter()
    count_words(tokenizer, path, text_field=field, num_threads=THREADS)
    return time.perf_counter() - start


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["cli", *arguments]:
            _run_command(arguments)
        case ["count", path, pipeline, sample]:
            print(count(path, pipeline, sample))
        case ["sweep", name, path, held_out, sizes, output]:
            sweep_command(name, path, held_out, sizes, output)
        case ["drop-in", library, kind, source, path, size, output]:
            train_drop_in(library, kind, source, path, int(size), output)
        case [name, path, size, output] if name in SENTENCEPIECE:
            train_sentencepiece(name, path, int(size), output)
        case ["our-spm-train" | "their-spm-train" as name, path, size, output]:
            spm_train(name == "our-spm-train", path, int(size), output)
        case [name, path, size, output] if name in COMMANDS:
            train_command(COMMANDS[name], path, int(size), output)
        case ["gigabpe", path, size, output]:
            train_gigabpe(path, int(size), output)
        case [name, path, size, output]:
            train_tokenizers(name, path, int(size), output)
    print(peak_megabytes())
