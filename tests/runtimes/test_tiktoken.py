"""To tiktoken and back, against the real tiktoken."""

import base64
import json
import random
import shutil

import pytest
import tiktoken
from tiktoken.load import load_tiktoken_bpe

from hf_unigram_fix import InputError, convert, export, load_tokenizer, to_tiktoken, train, verify
from hf_unigram_fix.learning.patterns import PATTERNS

from ..support import FIXTURES, contents, differing, encode_all, hub_file, prose
from .real import llama_3_ranks, llama_cpp_ids
from .texts import held_out, training_texts

SPECIALS = ("<|endoftext|>", "<|go|>")
BYTES = [bytes([byte]) for byte in range(256)]


@pytest.fixture(autouse=True)
def no_cache_of_files(monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("bytes") / "tokenizer"
    train(
        texts=prose()[:2000], output=path, vocab_size=700, preset="byte-level", show_progress=False
    )
    return path


def lines_of(pieces):
    return [f"{base64.b64encode(piece).decode()} {rank}\n" for rank, piece in enumerate(pieces)]


def real_ids(path, texts, pattern=None):
    """Read the files as the docs say, without this package."""
    settings = {"pat_str": pattern, "special_tokens": {}}
    if pattern is None:
        settings = json.loads(path.with_name(f"{path.name}.json").read_text("utf-8"))
    encoding = tiktoken.Encoding(
        "test",
        pat_str=settings["pat_str"],
        mergeable_ranks=load_tiktoken_bpe(str(path)),
        special_tokens=settings["special_tokens"],
    )
    return [encoding.encode(text, allowed_special="all") for text in texts]


@pytest.mark.slow
@pytest.mark.parametrize("pattern", [*PATTERNS, "phrases"])
def test_each_pattern_goes_there_and_back_with_the_same_ids(pattern, tmp_path):
    options = {"preset": "byte-level", "special_tokens": SPECIALS, "user_symbols": ["The"]}
    options |= {"phrases": True} if pattern == "phrases" else {"pattern": pattern}
    train(
        texts=training_texts(),
        output=tmp_path / "a",
        vocab_size=3000,
        show_progress=False,
        **options,
    )
    texts = held_out(*SPECIALS)
    expected = encode_all(load_tokenizer(tmp_path / "a"), texts)

    export(tmp_path / "a", tmp_path / "x.tiktoken")
    assert not differing(texts, real_ids(tmp_path / "x.tiktoken", texts), expected)

    convert(tmp_path / "x.tiktoken", tmp_path / "b")
    assert not differing(texts, encode_all(load_tokenizer(tmp_path / "b"), texts), expected)


@pytest.mark.slow
@pytest.mark.thorough
def test_llama_3_converts_and_comes_back_as_the_same_ranks(tmp_path):
    result = convert(llama_3_ranks(), tmp_path / "llama", pattern="llama3")
    assert result.exact
    texts = held_out()
    expected = real_ids(llama_3_ranks(), texts, PATTERNS["llama3"])
    assert not differing(texts, encode_all(load_tokenizer(tmp_path / "llama"), texts), expected)

    export(tmp_path / "llama", tmp_path / "x.tiktoken")
    assert (tmp_path / "x.tiktoken").read_bytes() == llama_3_ranks().read_bytes()

    with pytest.warns(UserWarning, match="no end token"):
        export(tmp_path / "llama", tmp_path / "x.gguf")
    assert not differing(texts, llama_cpp_ids(tmp_path / "x.gguf", texts), expected)


@pytest.mark.slow
def test_gpt_2_as_an_encoding():
    path = hub_file("openai-community/gpt2", "tokenizer.json")
    encoding = to_tiktoken(path)
    texts = held_out("<|endoftext|>")
    found = [encoding.encode(text, allowed_special="all") for text in texts]
    assert not differing(texts, found, encode_all(load_tokenizer(path), texts))


@pytest.mark.parametrize("seed", range(4))
def test_any_ranks_convert_even_if_no_training_made_them(seed, tmp_path):
    generator = random.Random(seed)
    pieces = {"".join(generator.choices("abc", k=generator.randint(2, 5))) for _ in range(80)}
    pieces = [piece.encode() for piece in sorted(pieces)] + BYTES
    generator.shuffle(pieces)
    (tmp_path / "ranks").write_text("".join(lines_of(pieces)))
    convert(tmp_path / "ranks", tmp_path / "out", pattern="gpt2")

    texts = ["".join(generator.choices("abc ", [4, 4, 4, 1], k=20)) for _ in range(2000)]
    expected = real_ids(tmp_path / "ranks", texts, PATTERNS["gpt2"])
    assert not differing(texts, encode_all(load_tokenizer(tmp_path / "out"), texts), expected)


def test_the_first_format_of_the_settings_file_opens(tmp_path):
    result = convert(FIXTURES / "tiktoken-1" / "sample.tiktoken", tmp_path, add_eos=True)
    assert result.exact
    assert encode_all(load_tokenizer(tmp_path), ["ab<|go|>"], specials=True) == [[257, 260, 0]]


def test_ranks_as_people_save_them_give_the_same_folder(tmp_path):
    clean = "".join(lines_of([*BYTES, b"ab"]))
    messy = "\ufeff" + clean.replace("\n", " \r\n") + "\r\n"
    for name, text in (("clean", clean), ("messy", messy)):
        (tmp_path / f"{name}.model").write_bytes(text.encode())
        convert(tmp_path / f"{name}.model", tmp_path / name, pattern="qwen2")
    assert contents(tmp_path / "clean") == contents(tmp_path / "messy")


WHOLE = lines_of([*BYTES, b"ab", b"cd", b"ef"])


@pytest.mark.parametrize(
    ("lines", "settings", "cause"),
    [
        (WHOLE[:257] + WHOLE[258:], {}, "no piece has the rank 257"),
        (WHOLE[:200], {}, "lacks 56 of the 256 single bytes"),
        ([], {}, "lacks 256"),
        ([*WHOLE, "YW"], {}, "Line 260"),
        ([*WHOLE, "YWI= 259\n"], {}, "repeats a piece"),
        ([*WHOLE, "eHk= 99999999999\n"], {}, "Line 260"),
        (WHOLE, {"pat_str": None}, "Give --pattern"),
        (WHOLE, {"pat_str": "("}, "not valid"),
        (WHOLE, {"pat_str": r"\w+"}, "would lose"),
        (WHOLE, {"pat_str": r"[a-z]{1,1}+|[\s\S]"}, "read some patterns differently"),
        (WHOLE, {"special_tokens": {"<a>": 5}}, "gives to a piece"),
        (WHOLE, {"special_tokens": {"ab": 259}}, "also a piece"),
        (WHOLE, {"special_tokens": ["<a>"]}, "an id of its own"),
        (WHOLE, {"special_tokens": {"<a>": 9_000_000}}, "ids free"),
        (WHOLE, {"format": 2}, "Upgrade"),
    ],
)
def test_bad_ranks_are_named_and_nothing_is_written(lines, settings, cause, run, tmp_path):
    (tmp_path / "x.tiktoken").write_text("".join(lines))
    (tmp_path / "x.tiktoken.json").write_text(json.dumps({"pat_str": "gpt2"} | settings))
    result = run("convert", tmp_path / "x.tiktoken", "-o", tmp_path / "out")
    assert result.status == 2
    assert cause in result.err
    assert not (tmp_path / "out").exists()


def edited(folder, place, edit):
    content = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    edit(content)
    (place / "edited.json").write_text(json.dumps(content), encoding="utf-8")
    return place / "edited.json"


def add_token(content):
    content["added_tokens"].append(content["added_tokens"][0] | {"id": 700, "content": "<|end"})


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda content: content.update(normalizer={"type": "NFC"}), "does not normalize"),
        (lambda content: content["model"]["merges"].reverse(), "merge list"),
        (lambda content: content["model"]["merges"].pop(), "merge list"),
        (add_token, "may take either"),
    ],
)
def test_what_tiktoken_would_get_wrong_is_refused(edit, cause, folder, run, tmp_path):
    path = edited(folder, tmp_path, edit)
    refused = run("export", path, "-o", tmp_path / "x.tiktoken")
    assert refused.status == 2
    assert cause in refused.err
    assert not list(tmp_path.glob("x.*"))
    with pytest.raises(InputError, match=cause):
        to_tiktoken(path)

    forced = run("export", path, "-o", tmp_path / "x.tiktoken", "--inexact")
    assert forced.status == 0
    assert cause in forced.out


def test_a_tokenizer_with_space_marks_has_no_nearest_ranks(trained_folder, tmp_path):
    with pytest.raises(InputError, match="only BPE over bytes"):
        export(trained_folder, tmp_path / "x.tiktoken", inexact=True)


def test_verify_passes_our_file_and_fails_one_with_two_ranks_swapped(folder, run, tmp_path):
    path = tmp_path / "x.tiktoken"
    export(folder, path)
    assert run("verify", path, folder).status == 0

    shutil.copy(path, tmp_path / "alone.model")
    alone = run("verify", tmp_path / "alone.model", folder)
    assert alone.status == 0
    assert "tokenizer's" in alone.err

    shutil.copy(path, tmp_path / "other.tiktoken")
    settings = {"pat_str": r"[\s\S]", "special_tokens": {"<|endoftext|>": 0}}
    (tmp_path / "other.tiktoken.json").write_text(json.dumps(settings))
    assert "pat_str" in verify(tmp_path / "other.tiktoken", folder).obstacles[0]

    rows = [line.split() for line in path.read_text().splitlines()]
    rows[-1][0], rows[-2][0] = rows[-2][0], rows[-1][0]
    path.write_text("".join(f"{piece} {rank}\n" for piece, rank in rows))
    result = run("verify", path, folder)
    assert result.status == 1
    assert "The smallest inputs that differ" in result.out
