import json
import shutil

import pytest
import tokenizers

import hf_unigram_fix as huf

from .support import (
    FIXTURES,
    W,
    contents,
    encode,
    make,
    needs_023,
    pieces,
    prose,
    runnable,
    tokens,
    train,
    train_sentencepiece,
    vocab,
    write_model,
)

TRAIN = "--vocab-size 300 --no-progress"


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "a.txt").write_text("\n".join(W))
    shutil.copytree(FIXTURES / "trained-1", "tok")
    write_model("a.model", {"▁": -9, "a": -9})


@pytest.mark.parametrize(
    "line",
    [
        "count corpus -o corpus/a.txt",
        "count corpus/*.txt -o corpus/a.txt",
        "count corpus --template tok -o tok/tokenizer_config.json",
        "export tok -o tok/tokenizer.json",
        "export tok/tokenizer.json -o tok/tokenizer_config.json",
        "export a.model -o a.model",
        "compare tok tok corpus --html corpus/a.txt",
        "compare tok tok corpus --html tok/tokenizer.json",
        f"train tok/tokenizer.json --format text -o tok {TRAIN}",
        f"resize tok tok/tokenizer.json --format text -o tok {TRAIN}",
    ],
)
def test_an_output_never_replaces_an_input(line, run, tmp_path):
    before, result = contents(tmp_path), run(*line.split())
    assert (result.status, "Name an" in result.err, contents(tmp_path)) == (2, True, before)


@pytest.mark.parametrize(
    "line",
    [
        f"train corpus -o corpus/tok {TRAIN}",
        f"train corpus -o corpus {TRAIN}",
        f"resize tok corpus/** -o corpus/tok {TRAIN}",
        "count corpus -o corpus/counts.tsv --no-progress",
    ],
)
def test_a_second_run_does_not_read_the_firsts_output(line, run, tmp_path):
    results = [(run(*line.split()), contents(tmp_path)) for _ in range(2)]
    assert results[0] == results[1]
    assert results[1][0].status == 0


def test_converting_into_the_models_own_folder_warns_of_nothing(run, tmp_path):
    (tmp_path / "own").mkdir()
    shutil.copy("a.model", "own/tokenizer.model")
    (tmp_path / "own" / "chat_template.jinja").write_text("a")
    assert "Warning" not in run("convert", "own", "-o", "own").err
    assert (tmp_path / "own" / "chat_template.jinja").read_text() == "a"


def test_a_replaced_file_keeps_its_mode(tmp_path):
    (tmp_path / "tok" / "tokenizer.json").chmod(0o600)
    huf.train("corpus", "tok", 300, show_progress=False)
    assert (tmp_path / "tok" / "tokenizer.json").stat().st_mode & 0o777 == 0o600


@needs_023
def test_shrinking_keeps_all_bytes_of_a_byte_level_tokenizer():
    flags = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    huf.resize(
        train(W, 400, make(flags, decoder=flags), initial_alphabet=alphabet),
        "corpus",
        "out",
        vocab_size=300,
    )
    new = huf.load_tokenizer("out")
    assert (set(alphabet) - set(pieces(new)), new.decode(encode(new, "café 語"))) == (
        set(),
        "café 語",
    )


@pytest.mark.filterwarnings("ignore:This .*(standard file|Unigram model)")
@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.compiled
def test_a_models_symbols_survive_as_a_template_and_a_shrink(kind, tmp_path):
    options = {"user_defined_symbols": ["<sep>", "§"], "normalization_rule_name": "identity"}
    (tmp_path / "m.model").write_bytes(
        train_sentencepiece(prose(), model_type=kind, **options).SerializeToString()
    )
    huf.train(texts=prose(), output="new", vocab_size=900, template="m.model", show_progress=False)
    assert not [
        piece for piece in dict(vocab(huf.load_tokenizer("new"))) if "▁" in piece.lstrip("▁")
    ]
    huf.resize("m.model" if kind == "unigram" else "new", "corpus", "small", vocab_size=60)
    for name in ("new", "small"):
        assert tokens(huf.load_tokenizer(name), "a<sep>b§")[-3:] == ["<sep>", "b", "§"]
        assert huf.export(name, "back.model").texts


@needs_023
def test_padding_by_id_alone_follows_its_token_through_a_shrink():
    old = train(W, 80, special_tokens=["<s>"])
    old.enable_padding(pad_id=70, length=30)
    huf.resize(old, texts=["a"], output="out", vocab_size=20)
    new = huf.load_tokenizer("out")
    assert runnable(new).id_to_token(encode(new, "a")[-1]) == pieces(old)[70]


def test_a_chat_template_given_by_name_is_kept(tmp_path):
    (tmp_path / "tok" / "tokenizer_config.json").write_text(
        json.dumps({"chat_template": {"default": "a", "x": "b"}})
    )
    huf.resize("tok", "corpus", "out", vocab_size=300)
    assert contents(tmp_path / "out")["additional_chat_templates/x.jinja"] == b"b"
