import pytest
from tokenizers import AddedToken

import hf_unigram_fix as huf

from ..support import FIXTURES, W, contents, encode, make, pieces, trainer


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("".join(f"{word} {word[:3]}\n" for word in W))
    (tmp_path / "a.tsv").write_text("".join(f"{word}\t{n}\n" for n, word in enumerate(W)))


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("a.txt", {}),
        ("a.txt --recipe compression --min-count 2", {"recipe": "compression", "min_count": 2}),
        (
            "a.txt --special-token <a> --no-byte-fallback",
            {"special_tokens": ["<a>"], "byte_fallback": False},
        ),
        ("a.tsv --counts --max-words 99", {"counts": True, "max_words": 99}),
        (f"a.txt --template {FIXTURES / 'trained-1'}", {"template": FIXTURES / "trained-1"}),
    ],
    ids=range(5),
)
@pytest.mark.filterwarnings("ignore:min_count")
def test_the_function_and_the_command_write_the_same_bytes(flags, keywords, corpus, run, tmp_path):
    assert run("train", *flags.split(" ", 4), "-o", "command", "--vocab-size", 300).status == 0
    assert huf.train(flags.split()[0], "function", 300, **keywords).vocab_size == 300
    assert contents(tmp_path / "function") == contents(tmp_path / "command")


def test_texts_and_a_tokenizer_object_stand_for_files_and_a_folder(corpus):
    huf.train("a.txt", "files", 300, preset="plain")
    template = huf.load_tokenizer("files")
    before = template.to_str()
    with open("a.txt") as lines:
        huf.train(texts=lines, output="texts", vocab_size=300, template=template)
    assert huf.load_tokenizer("texts").to_str() == template.to_str() == before


def test_a_special_token_keeps_its_flags(corpus):
    token = AddedToken("<m>", lstrip=True, normalized=False)
    huf.train("a.txt", "out", 300, special_tokens=iter([token]))
    assert encode(huf.load_tokenizer("out"), "  <m>") == [1]


def test_both_default_to_one_size_and_report_the_size_reached(corpus, run):
    with pytest.warns(UserWarning, match="vocab_size=32000"):
        size = huf.train("a.txt", "out").vocab_size
    assert size == len(pieces(huf.load_tokenizer("out")))
    assert run("train", "a.txt", "-o", "out").out == f"Wrote {size:,} tokens to out.\n"


CALLS = {
    "train": lambda **wrong: huf.train("a.txt", "out", **wrong),
    "count_words": lambda **wrong: huf.count_words(make(), "a.txt", **wrong),
    "train_from_iterator": lambda **wrong: trainer(50).train_from_iterator(make(), W, **wrong),
    "resize": lambda **wrong: huf.resize(make(), "a.txt", "out", vocab_size=9, **wrong),
    "compare": lambda **wrong: huf.compare(make(), make(), texts=W, **wrong),
    "verify": lambda **wrong: huf.verify("a.model", make(), **wrong),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_misspelt_keyword_is_named_with_its_function(name, corpus):
    with pytest.raises(TypeError, match=rf"^{name}\(\) .* 'textfield'. Did you mean 'text_field'"):
        CALLS[name](textfield="body")


def test_a_second_corpus_is_refused(corpus):
    with pytest.raises(TypeError, match="'counts'"):
        trainer(50).train(make(), "a.txt", counts={"a": 1})
    with pytest.raises(TypeError, match="`files` are counts files"):
        huf.train("a.txt", "out", counts={"a": 1})
    with pytest.raises(TypeError, match="either `files` or `texts`"):
        huf.train("a.txt", "out", texts=W)
