"""To tiktoken and back, against the real tiktoken."""

import base64
import json
import random
import shutil

import pytest
import tiktoken
from tiktoken.load import load_tiktoken_bpe

from hf_unigram_fix import (
    InputError,
    convert,
    export,
    inspect_tokenizer,
    load_tokenizer,
    to_tiktoken,
    train,
    verify,
)
from hf_unigram_fix.hf.patterns import PATTERNS

from ..support import (
    FIXTURES,
    added,
    contents,
    differing,
    encode_all,
    hub_file,
    needs_transformers,
    prose,
    runnable,
)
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
        (WHOLE, {"pat_str": r"\h+|[\s\S]"}, r"read \h differently"),
        (WHOLE, {"special_tokens": {"<a>": 5}}, "gives to a piece"),
        (WHOLE, {"special_tokens": {"ab": 259}}, "also a piece"),
        (WHOLE, {"special_tokens": ["<a>"]}, "an id of its own"),
        (WHOLE, {"special_tokens": {"<a>": 9_000_000}}, "ids free"),
        (WHOLE, {"format": 3}, "Upgrade"),
        (WHOLE, {"format": 1, "special_tokens": {"<a>": 456}}, "cut off"),
        (WHOLE, {"format": 2, "original": {"config": 1}}, "is damaged"),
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


# As tiktoken spells it.
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
IN_BOTH_DIALECTS = [CL100K, r"(?:1|0){2}+|[\s\S]", r"10$|^01|[\s\S]", r"[0-9]{2}?1|[$^{]|[\s\S]"]
DIGITS = [
    "2010",
    *("".join(random.Random(seed).choices("0012 \n", k=seed % 9)) for seed in range(900)),
]


def write_ranks_of_digits(path):
    path.write_text("".join(lines_of([*BYTES, b"10", b"01", b"00", b" \n", b"\n "])))
    return path


@pytest.mark.parametrize("pattern", IN_BOTH_DIALECTS)
def test_a_pattern_of_tiktoken_keeps_its_meaning(pattern, tmp_path):
    path = write_ranks_of_digits(tmp_path / "ranks")
    assert convert(path, tmp_path / "out", pattern=pattern).exact
    found = encode_all(load_tokenizer(tmp_path / "out"), DIGITS)
    assert not differing(DIGITS, found, real_ids(path, DIGITS, pattern))


@pytest.mark.parametrize("pattern", IN_BOTH_DIALECTS)
def test_a_pattern_of_tokenizers_keeps_its_meaning(pattern, tmp_path):
    def set_pattern(content):
        content["pre_tokenizer"]["pretokenizers"][0]["pattern"] = {"Regex": pattern}

    convert(write_ranks_of_digits(tmp_path / "ranks"), tmp_path / "out", pattern="gpt2")
    tokenizer = edited(tmp_path / "out", tmp_path, set_pattern)
    expected = encode_all(load_tokenizer(tokenizer), DIGITS)
    path = tmp_path / "x.tiktoken"
    assert export(tokenizer, path).exact
    assert not differing(DIGITS, real_ids(path, DIGITS), expected)
    convert(path, tmp_path / "back")
    assert not differing(DIGITS, encode_all(load_tokenizer(tmp_path / "back"), DIGITS), expected)

    (tmp_path / "x.tiktoken.json").write_text(json.dumps({"pat_str": pattern}))
    assert "reads it otherwise" in verify(path, tokenizer).obstacles[0]


@pytest.mark.parametrize("part", ["(?s)", "(?m:a)", "[[:alpha:]]", "[a--b]", r"\pL", "a(?i)b"])
def test_syntax_that_is_not_translated_is_refused(part, tmp_path):
    path = write_ranks_of_digits(tmp_path / "ranks")
    with pytest.raises(InputError, match="differently"):
        convert(path, tmp_path / "out", pattern=part + r"|[\s\S]")


CHAT = "{{ bos_token }}{% for m in messages %}{{ m.content }}<|stop|>{% endfor %}"
ORIGINALS = [
    {"bos_token": "<|go|>", "add_bos": True, "chat_template": CHAT, "user_symbols": ["<tool>"]},
    {
        "eos_token": "<|go|>",
        "pad_token": "<|stop|>",
        "add_eos": True,
        "reserved": 5,
        "phrases": True,
    },
]


def train_with_roles(folder, **options):
    specials = ["<|endoftext|>", "<|go|>", "<|stop|>"]
    options |= {"preset": "byte-level", "special_tokens": specials, "show_progress": False}
    train(texts=prose()[:2000], output=folder, vocab_size=700, **options)


def saved(folder):
    files = {
        name: json.loads(data) if name.endswith(".json") else data
        for name, data in contents(folder).items()
    }
    del files["tokenizer_config.json"]["written_by"]
    del files["tokenizer.json"]["model"]["ignore_merges"]  # The merges build every piece.
    return files


@pytest.mark.parametrize("options", ORIGINALS)
def test_an_export_converts_back_to_the_same_folder(options, tmp_path):
    train_with_roles(tmp_path / "a", **options)
    export(tmp_path / "a", tmp_path / "x.tiktoken")
    result = convert(tmp_path / "x.tiktoken", tmp_path / "b")
    assert (result.exact, result.notes) == (True, [])
    assert saved(tmp_path / "b") == saved(tmp_path / "a")

    convert(tmp_path / "x.tiktoken", tmp_path / "c", add_bos=False, add_eos=False)
    assert encode_all(load_tokenizer(tmp_path / "c"), [""], specials=True) == [[]]


@pytest.mark.slow
@needs_transformers
@pytest.mark.parametrize("name", ["openai-community/gpt2", "FacebookAI/roberta-base"])
def test_a_published_tokenizer_comes_back_as_transformers_had_it(name, tmp_path):
    from transformers import AutoTokenizer

    hub_file(name, "tokenizer.json")
    result = export(name, tmp_path / "x.tiktoken", inexact=True)  # RoBERTa's ids go by frequency.
    assert result.exact == name.endswith("gpt2")
    assert convert(tmp_path / "x.tiktoken", tmp_path / "back").exact == result.exact
    before, after = map(AutoTokenizer.from_pretrained, (name, tmp_path / "back"))
    texts = [*prose()[:200], "a <mask> b<|endoftext|>"]
    assert after(texts) == before(texts)
    assert after(texts, texts[::-1]) == before(texts, texts[::-1])
    assert after.special_tokens_map == before.special_tokens_map
    assert after.model_max_length == before.model_max_length


def test_an_added_token_that_is_not_ascii_comes_back(tmp_path):
    train_with_roles(tmp_path / "a")
    content = json.loads((path := tmp_path / "a" / "tokenizer.json").read_bytes())
    id_ = max(len(content["model"]["vocab"]), content["added_tokens"][-1]["id"] + 1)
    content["added_tokens"].append(added("Zürich", id_, special=False))
    path.write_text(json.dumps(content))
    export(path, tmp_path / "x.tiktoken")
    convert(tmp_path / "x.tiktoken", tmp_path / "b")
    assert encode_all(load_tokenizer(tmp_path / "b"), ["Zürich"]) == [[id_]]


def test_the_second_format_of_the_settings_file_opens(tmp_path):
    convert(FIXTURES / "tiktoken-2" / "sample.tiktoken", tmp_path)
    report = inspect_tokenizer(tmp_path)
    assert (report.before_text, report.chat_templates) == (["<|go|>"], ["default"])
    assert (report.roles["eos_token"], list(report.other_added_tokens)) == ("<|stop|>", ["<tool>"])


def test_settings_that_were_edited_win_over_the_original(tmp_path):
    shutil.copytree(FIXTURES / "tiktoken-2", tmp_path, dirs_exist_ok=True)
    settings = json.loads((tmp_path / "sample.tiktoken.json").read_bytes())
    new_id = max(settings["special_tokens"].values()) + 1
    settings["special_tokens"]["<|new|>"] = new_id
    (tmp_path / "sample.tiktoken.json").write_text(json.dumps(settings))
    assert "left out" in convert(tmp_path / "sample.tiktoken", tmp_path / "out").notes[0]
    assert encode_all(load_tokenizer(tmp_path / "out"), ["<|new|>"]) == [[new_id]]


@pytest.mark.parametrize(("options", "lost"), [({"reserved": 3}, 197), ({}, 1)])
def test_our_ranks_cut_off_at_a_line_end_are_refused(options, lost, tmp_path):
    train_with_roles(tmp_path / "a", **options)
    export(tmp_path / "a", path := tmp_path / "x.tiktoken")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-lost]))
    for call in (lambda: convert(path, tmp_path / "b"), lambda: verify(path, tmp_path / "a")):
        with pytest.raises(InputError, match="cut off"):
            call()


@pytest.mark.parametrize("special_tokens", [{}, {"<|endoftext|>": 260}])
def test_an_empty_last_piece_keeps_its_id_as_in_whisper(special_tokens, tmp_path):
    (path := tmp_path / "x.tiktoken").write_text("".join([*WHOLE, "= 259\n"]))
    settings = {"pat_str": PATTERNS["gpt2"], "special_tokens": special_tokens}
    (tmp_path / "x.tiktoken.json").write_text(json.dumps(settings))
    assert convert(path, tmp_path / "out").exact
    tokenizer = load_tokenizer(tmp_path / "out")
    assert runnable(tokenizer).get_vocab_size() == 260 + len(special_tokens)
    texts = ["abcd ef<|endoftext|>"]
    assert encode_all(tokenizer, texts) == real_ids(path, texts)
    assert verify(path, tmp_path / "out").exact


@pytest.mark.parametrize("reserved", [400, 4000])
def test_tiktoken_is_handed_only_the_special_tokens_of_each_text(reserved, monkeypatch, tmp_path):
    """It copies them for every call, so with all of them an export takes quadratic time."""
    options = {"preset": "byte-level", "reserved": reserved, "show_progress": False}
    train(texts=prose()[:500], output=tmp_path / "a", vocab_size=reserved + 300, **options)
    sizes = []
    stock_encode = tiktoken.Encoding.encode

    def encode(self, text, *, allowed_special, **options):
        sizes.append(len(allowed_special))
        return stock_encode(self, text, allowed_special=allowed_special, **options)

    monkeypatch.setattr(tiktoken.Encoding, "encode", encode)
    assert export(tmp_path / "a", tmp_path / "x.tiktoken").exact
    assert 0 < max(sizes) < 20
