"""`resize` with a number of pieces, a list of words, new names, and WordPiece."""

import json
import shutil

import pytest

import hf_unigram_fix as huf

from ..support import TRANSFORMERS, W, contents, encode, encode_all, prose, real, shared, tokens
from ..vocabularies import KINDS, ids_in, write_tokenizer

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("error:In transformers")]

WORDS = ["pembrolizumab", "nivolumab", "Kubernetes", "zzyzx", "zzyzxes", "naïveté", "щука", "the"]
QUIET = {"show_progress": False}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    place = tmp_path_factory.mktemp("vocabularies")
    return {kind: write_tokenizer(kind, place / kind) for kind in KINDS}


def assert_one_piece_each(old_folder, new_folder, words, old_size):
    old, new = map(huf.load_tokenizer, (old_folder, new_folder))
    around = len(encode(new, "We gave to them."))
    for word in words:
        assert len(encode(new, f"We gave {word} to them.")) == around + 1, word
        assert len(encode(new, word)) == 1, word
        assert len(encode(new, f"({word})")) == len(encode(new, "(")) + 2, word

    texts = prose()[:1500]
    pairs = zip(encode_all(old, texts), encode_all(new, texts), strict=True)
    assert all(before == after or max(after) >= old_size for before, after in pairs)


@pytest.mark.parametrize("kind", KINDS)
def test_each_listed_word_is_one_ordinary_piece(kind, folders, tmp_path):
    result = huf.resize(folders[kind], output=tmp_path, add_words=WORDS)
    assert_one_piece_each(folders[kind], tmp_path, WORDS, result.old_size)
    assert ids_in(folders[kind]).items() <= ids_in(tmp_path).items()
    assert result.old_to_new == {id_: id_ for id_ in range(result.old_size)}
    assert result.new_size == len(ids_in(tmp_path))
    saved = [json.loads((one / "tokenizer.json").read_bytes()) for one in (folders[kind], tmp_path)]
    assert saved[0]["added_tokens"] == saved[1]["added_tokens"]


@pytest.mark.parametrize("kind", ["unigram", "byte-level"])
def test_a_listed_word_is_its_own_piece_where_pieces_may_span_words(kind, tmp_path):
    old = write_tokenizer(kind, tmp_path / "old", phrases=True)
    result = huf.resize(old, output=tmp_path / "new", add_words=["Zorblax"])
    assert len(encode(huf.load_tokenizer(tmp_path / "new"), "Zorblax Zorblax")) == 2
    new_pieces = [
        piece for piece, id_ in ids_in(tmp_path / "new").items() if id_ >= result.old_size
    ]
    assert all("Zorblax".startswith(piece.lstrip("▁Ġ")) for piece in new_pieces)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "name"), [("byte-level", "x.tiktoken"), ("bpe", "x.model")])
def test_bpe_with_listed_words_still_exports_exactly(kind, name, seed, folders, tmp_path):
    words = [word[: 2 + place % 5] * (1 + place % 2) for place, word in enumerate(W[seed::3])]
    result = huf.resize(folders[kind], output=tmp_path / "new", add_words=[*words, *WORDS])
    assert_one_piece_each(folders[kind], tmp_path / "new", words, result.old_size)
    assert huf.export(tmp_path / "new", tmp_path / name).exact


@pytest.mark.slow
@pytest.mark.also_on_1x
def test_llama_2_with_listed_words_has_the_ids_of_sentencepiece(tmp_path):
    huf.resize(shared("models/llama2.model"), output=tmp_path / "new", add_words=[*WORDS, "鰻丼"])
    huf.export(tmp_path / "new", tmp_path / "x.model")
    texts = [f"Use  {word}, or ({word}s) この鰻丼を" for word in WORDS]
    ours = encode_all(huf.load_tokenizer(tmp_path / "new"), texts)
    assert ours == real(tmp_path / "x.model").encode(texts)
    assert {"▁pembrolizumab", "鰻丼"} <= set(real(tmp_path / "x.model").id_to_piece(ours[0]))


@pytest.mark.parametrize("kind", ["byte-level", "prefixed", "wordpiece"])
def test_a_word_of_a_script_without_spaces_is_one_piece_after_another(kind, folders, tmp_path):
    huf.resize(folders[kind], output=tmp_path, add_words=["これは", "タワー"])
    new = huf.load_tokenizer(tmp_path)
    assert len(encode(new, "これはタワー")) == 2


@pytest.mark.parametrize("kind", ["byte-level", "wordpiece"])
def test_each_word_that_the_pipeline_cuts_is_named(kind, folders, tmp_path):
    with pytest.warns(UserWarning, match=r"cuts 2 of the words.*: 'zzyzx-qqq', 'Nieuw Jork'\.$"):
        huf.resize(folders[kind], output=tmp_path, add_words=["zzyzx-qqq", "fine", "Nieuw Jork"])
    assert len(encode(huf.load_tokenizer(tmp_path), "Nieuw Jork")) == 2


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffzzyzx\r\nщука\r\n".encode(),
        "\n zzyzx \t\n\nщука\u00a0\nzzyzx".encode(),
        "щука\r\nzzyzx".encode("utf-16"),
        "zzyzx\rщука\r".encode(),
    ],
)
def test_a_list_as_people_save_it_gives_the_same_result(content, folders, run, tmp_path):
    huf.resize(folders["bpe"], output=tmp_path / "clean", add_words=["zzyzx", "щука"])
    (words := tmp_path / "words.csv").write_bytes(content)
    result = run("resize", folders["bpe"], "--add-words", words, "-o", tmp_path / "new")
    assert (result.status, result.err) == (0, "")
    assert contents(tmp_path / "new") == contents(tmp_path / "clean")


@pytest.mark.parametrize("kind", ["unigram", "byte-level", "wordpiece"])
@pytest.mark.parametrize(("size", "expected"), [({"add": 20}, None), ({"vocab_size": 600}, 600)])
def test_listed_words_outlast_a_new_size(kind, size, expected, folders, tmp_path):
    edited = huf.resize(folders[kind], output=tmp_path / "edited", add_words=WORDS[:3])
    result = huf.resize(
        folders[kind], texts=W, output=tmp_path, add_words=WORDS[:3], **size, **QUIET
    )
    assert result.new_size == len(ids_in(tmp_path)) == (expected or edited.new_size + 20)
    assert len(encode(huf.load_tokenizer(tmp_path), " ".join(WORDS[:3]))) == 3
    old_ids, new_ids = ids_in(folders[kind]), ids_in(tmp_path)
    assert result.old_to_new == {old_ids[one]: new_ids[one] for one in old_ids if one in new_ids}


TEMPLATE = "{% for m in messages %}<|user|>{{ m.content }}<|done|>{% endfor %}"


@pytest.mark.parametrize("kind", ["unigram", "byte-level", "bpe"])
def test_a_renamed_token_keeps_its_id_its_role_and_its_place_in_chats(kind, run, tmp_path):
    old = write_tokenizer(kind, tmp_path / "old", reserved=12, chat_template=TEMPLATE, add_eos=True)
    reserved = next(token for token in ids_in(old) if "reserved" in token)
    new_names = {reserved: "<tool>", "<|done|>": "<stop>", "<|user|>": "<|human|>"}
    flags = [part for pair in new_names.items() for part in ("--rename-token", *pair)]
    result = run("resize", old, "-o", new := tmp_path / "new", *flags)
    assert (result.status, result.err) == (0, "")

    assert ids_in(new) == {new_names.get(token, token): id_ for token, id_ in ids_in(old).items()}
    tokenizer = huf.load_tokenizer(new)
    assert tokens(tokenizer, "<tool>", specials=True) == ["<tool>", "<stop>"]
    assert "<tool>" not in tokens(tokenizer, "<tool>", split=True)
    assert json.loads((new / "tokenizer_config.json").read_bytes())["eos_token"] == "<stop>"
    if TRANSFORMERS:
        from transformers import AutoTokenizer

        chat = [{"role": "user", "content": "Hi"}]
        before, after = map(AutoTokenizer.from_pretrained, (old, new))
        assert after.apply_chat_template(chat, tokenize=False) == "<|human|>Hi<stop>"
        assert after.apply_chat_template(chat) == before.apply_chat_template(chat)


def test_a_role_that_only_the_usual_name_gave_follows_too(folders, tmp_path):
    huf.resize(
        folders["wordpiece"], output=tmp_path, rename_tokens={"[MASK]": "[GAP]", "[UNK]": "?!"}
    )
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    assert (config["mask_token"], config["unk_token"]) == ("[GAP]", "?!")
    assert tokens(huf.load_tokenizer(tmp_path), "語") == ["?!"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rename-token </s> <s>", "'<s>' is taken"),
        ("--rename-token </s> a", "'a' is taken"),
        ("--rename-token </s> <x> --rename-token <s> <x>", "'<x>' is taken"),
        ("--rename-token </s> <x> --rename-token </s> <y>", "given twice"),
        ("--rename-token <\\s> <x>", "no token '<\\\\s>' to rename. Did you mean '<s>'?"),
        ("--rename-token a <x>", "an ordinary piece"),
        ("--add 5", "A corpus decides"),
        ("words.txt --add 5 --vocab-size 900", "Give one of them"),
        ("words.txt", "Nothing is to change"),
        ("--add-words table.txt", "Keep only the column of words"),
        ("--add-words blank.txt", "has no words"),
        ("--add-words gone.txt", "gone.txt"),
    ],
)
def test_a_wrong_edit_is_refused(flags, message, folders, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"words.txt": "a", "table.txt": "word\t12", "blank.txt": " \n"}.items():
        (tmp_path / name).write_text(text)
    result = run("resize", folders["bpe"], "-o", "new", *flags.split())
    assert (result.status, message in result.err) == (2, True), result.err
    assert not (tmp_path / "new").exists()


def token_count(folder, texts):
    return sum(map(len, encode_all(huf.load_tokenizer(folder), texts)))


def test_word_piece_grows_by_the_pieces_that_save_most(folders, tmp_path):
    frequent = ["pembrolizumab", "zzyzx", "qvortrup"]
    texts = [" ".join(frequent)] * 50 + W
    result = huf.resize(folders["wordpiece"], texts=texts, output=tmp_path, add=12, **QUIET)
    assert ids_in(folders["wordpiece"]).items() <= ids_in(tmp_path).items()
    assert len(ids_in(tmp_path)) == result.old_size + 12
    assert tokens(huf.load_tokenizer(tmp_path), texts[0]) == frequent
    counts = [token_count(folder, texts) for folder in (folders["wordpiece"], tmp_path)]
    assert [result.tokens_before, result.tokens_after] == counts


def test_word_piece_learns_the_letters_that_it_lacks_and_only_of_the_script(folders, tmp_path):
    texts = ["щука и окунь λόγος zzyzx"] * 20
    options = {"add": 14, "only_script": "Cyrillic"}
    huf.resize(folders["wordpiece"], texts=texts, output=tmp_path, **options, **QUIET)
    new = huf.load_tokenizer(tmp_path)
    assert "[UNK]" not in tokens(new, "щука и окунь щуку")
    assert encode(new, "λόγος zzyzx") == encode(
        huf.load_tokenizer(folders["wordpiece"]), "λόγος zzyzx"
    )


def test_word_piece_shrinks_to_what_its_corpus_needs(folders, tmp_path):
    texts = prose()[:40]
    result = huf.resize(folders["wordpiece"], texts=texts, output=tmp_path, vocab_size=350, **QUIET)
    old, new = (huf.load_tokenizer(folder) for folder in (folders["wordpiece"], tmp_path))
    assert len(ids_in(tmp_path)) == 350 and "[unused0]" not in ids_in(tmp_path)
    assert [tokens(new, text, specials=True) for text in prose()[:40]] == [
        tokens(old, text, specials=True) for text in prose()[:40]
    ]
    assert result.tokens_after == result.tokens_before

    shutil.rmtree(tmp_path)
    huf.resize(folders["wordpiece"], texts=texts, output=tmp_path, vocab_size=130, **QUIET)
    assert "[UNK]" not in tokens(huf.load_tokenizer(tmp_path), " ".join(texts))
    assert "the" in ids_in(tmp_path)
    with pytest.raises(huf.InputError, match="smallest size that fits"):
        huf.resize(folders["wordpiece"], texts=texts, output=tmp_path, vocab_size=20, **QUIET)
