"""A converted folder gives its model the ids that the folder asks for."""

import json
import shutil
from itertools import product

import pytest

from hf_unigram_fix import (
    InputError,
    SentencePieceEncoder,
    convert,
    export,
    from_sentencepiece,
    load_tokenizer,
    verify,
)
from hf_unigram_fix.spm.probes import AWKWARD

from ..support import (
    FIXTURES,
    IS_VERSION_1,
    ModelProto,
    encode,
    encode_all,
    needs_023,
    needs_transformers,
    prose,
    real,
    runnable,
    shared,
    tokens,
    train_sentencepiece,
    write_model,
)

LIKE_LLAMA = {
    "normalization_rule_name": "identity",
    "byte_fallback": True,
    "allow_whitespace_only_pieces": True,
    "remove_extra_whitespaces": False,
}
TEMPLATE = "{% for m in messages %}<|go|>{{ m.role }}\n{{ m.content }}<|stop|>\n{% endfor %}"


@pytest.fixture(scope="module")
def llama():
    return train_sentencepiece(prose(), **LIKE_LLAMA)


def folder_of(place, proto, name="tokenizer.model", **files):
    place.mkdir(exist_ok=True)
    (place / name).write_bytes(proto.SerializeToString())
    for stem, content in files.items():
        (place / f"{stem}.json").write_text(json.dumps(content))
    return place


def changed(proto, **normalizer):
    import sentencepiece

    (copy := ModelProto()).CopyFrom(proto)
    for name, value in normalizer.items():
        setattr(copy.normalizer_spec, name, value)
    return sentencepiece.SentencePieceProcessor(model_proto=copy.SerializeToString())


def config_of(folder):
    return json.loads((folder / "tokenizer_config.json").read_bytes())


def chat_folder(place, proto, style, first_id=600, **config):
    ids = {"<|go|>": first_id, "<|stop|>": first_id + 1}
    config |= {"tokenizer_class": "LlamaTokenizer", "chat_template": TEMPLATE}
    roles = {"eos_token": "<|stop|>", "additional_special_tokens": ["<|go|>"]}
    if style == "decoder":
        listed = {id_: {"content": name, "special": True} for name, id_ in ids.items()}
        return folder_of(
            place, proto, tokenizer_config=config | roles | {"added_tokens_decoder": listed}
        )
    files = {"added_tokens": ids, "special_tokens_map": roles}
    return folder_of(place, proto, tokenizer_config=config | {"eos_token": "</s>"}, **files)


@pytest.mark.parametrize("style", ["decoder", "map"])
@pytest.mark.parametrize(("legacy", "prefix", "bos", "eos"), [*product([True, False], repeat=4)])
def test_a_chat_prompt_is_as_the_folder_asks(legacy, prefix, bos, eos, style, llama, tmp_path):
    settings = {"legacy": legacy, "add_prefix_space": prefix}
    source = chat_folder(tmp_path, llama, style, add_bos_token=bos, add_eos_token=eos, **settings)
    tokenizer = from_sentencepiece(source)
    first, later = (changed(llama, add_dummy_prefix=on) for on in (prefix, prefix and legacy))
    expected = [*first.encode(" so"), 600, *later.encode("user\nHi"), 601, *later.encode("  x")]
    found = encode(tokenizer, " so<|go|>user\nHi<|stop|>  x", specials=True)
    assert found == [1] * bos + expected + [601] * eos
    assert encode(tokenizer, "<|go|>user") == [600, *later.encode("user")]
    texts = [*AWKWARD, "\ufdd0", "\ufdd0 a", " \ufdd0"]
    assert encode_all(tokenizer, texts, split=True) == first.encode(texts)


@pytest.mark.slow
def test_llama_2_without_legacy_decodes_to_itself_and_takes_new_tokens(tmp_path):
    proto = ModelProto.FromString(shared("models/llama2.model").read_bytes())
    source, text = (
        chat_folder(tmp_path, proto, "map", 32_000, legacy=False),
        "<|go|>user\nHi<|stop|>\n",
    )
    for output in (tmp_path, tmp_path):  # The second time it reads what it wrote.
        assert convert(source, output).exact
    tokenizer = load_tokenizer(tmp_path)
    assert encode(tokenizer, text) == [32000, 1792, 13, 18567, 32001, 13]
    assert runnable(tokenizer).decode(encode(tokenizer, text), skip_special_tokens=False) == text
    assert config_of(tmp_path)["eos_token"] == "<|stop|>"
    assert export(tmp_path, tmp_path / "back.model").differing == 0
    tokenizer.add_tokens(["龘", "{"])
    assert tokens(tokenizer, "中龘")[-1] == "龘"
    assert runnable(tokenizer).decode(encode(tokenizer, "x{y")) == "x{y"


def test_a_token_that_is_not_normalized_matches_inside_a_word_of_a_bare_model(llama, tmp_path):
    from tokenizers import AddedToken

    tokenizer = from_sentencepiece(folder_of(tmp_path, llama) / "tokenizer.model")
    tokenizer.add_tokens([AddedToken("龘", normalized=False)])
    assert tokens(tokenizer, "a龘")[-1] == "龘"


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_without_legacy_a_squeezing_model_keeps_a_space_after_a_token(kind, tmp_path):
    proto = train_sentencepiece(prose(), model_type=kind, normalization_rule_name="identity")
    tokenizer = from_sentencepiece(chat_folder(tmp_path, proto, "map", legacy=False))
    with_prefix, without = changed(proto), changed(proto, add_dummy_prefix=False)
    assert encode(tokenizer, " the <|go|>the<|go|>  the ") == [
        *(the := with_prefix.encode("the")), 600, *without.encode("the"), 600, *the
    ]  # fmt: skip


def test_without_a_prefix_the_adapter_keeps_that_space_too(tmp_path):
    proto = train_sentencepiece(prose(), model_type="unigram")
    tokenizer = from_sentencepiece(chat_folder(tmp_path, proto, "map", add_prefix_space=False))
    assert "".join(tokens(tokenizer, " the<|go|> the<|go|>the")) == "the<|go|>▁the<|go|>the"


def test_a_llama_folder_pads_on_the_left_and_verifies_as_it_was_converted(llama, run, tmp_path):
    convert(
        source := chat_folder(tmp_path / "in", llama, "map", add_prefix_space=False),
        tmp_path / "out",
    )
    assert config_of(tmp_path / "out")["padding_side"] == "left"
    assert run("verify", source, tmp_path / "out").status == 0


def test_t5s_sentinels_are_listed_as_special(llama, tmp_path):
    convert(folder_of(tmp_path, llama, tokenizer_config={"extra_ids": 2}), tmp_path)
    assert config_of(tmp_path)["additional_special_tokens"] == ["<extra_id_0>", "<extra_id_1>"]


def test_the_caller_wins_over_the_folder(llama, tmp_path):
    source = chat_folder(tmp_path, llama, "map", add_bos_token=False, add_eos_token=True)
    assert encode(from_sentencepiece(source, add_bos=True), "", specials=True) == [1, 601]
    assert encode(from_sentencepiece(source, add_eos=False), "", specials=True) == []


def test_flags_of_the_models_own_tokens_and_unnumbered_roles_are_kept(llama, tmp_path):
    config = {"added_tokens_decoder": {2: {"content": "</s>", "rstrip": True}}, "bos_token": None}
    convert(folder_of(tmp_path, llama, tokenizer_config=config | {"pad_token": "[P]"}), tmp_path)
    assert encode(load_tokenizer(tmp_path), "</s>  [P]", specials=True) == [2, 600]
    assert (config_of(tmp_path)["pad_token"], "bos_token" in config_of(tmp_path)) == ("[P]", False)


@pytest.mark.parametrize("config", [{"extra_ids": 100}, {"tokenizer_class": "T5Tokenizer"}])
def test_t5s_sentinels_count_down_without_a_tokenizer_json(config, llama, tmp_path):
    listed = {"additional_special_tokens": [f"<extra_id_{n}>" for n in range(100)]}
    tokenizer = from_sentencepiece(folder_of(tmp_path, llama, tokenizer_config=config | listed))
    assert encode(tokenizer, "<extra_id_0><extra_id_99>", specials=True) == [699, 600, 2]
    assert len(runnable(tokenizer).get_vocab()) == 700


def test_placeholders_keep_their_ids_beside_misnamed_specials(tmp_path):
    symbols = [f"<reserved_{n}>" for n in range(4, 60)]
    proto = train_sentencepiece(prose(), pad_id=3, user_defined_symbols=symbols, **LIKE_LLAMA)
    names = {0: "<pad>", 3: "<unk>", 50: "<B_SYS>", 51: "<C_Q>"}
    listed = {id_: {"content": name, "special": True} for id_, name in names.items()}
    source = folder_of(tmp_path, proto, tokenizer_config={"added_tokens_decoder": listed})
    assert "lists '<pad>' under id 0" in convert(source, tmp_path / "out").notes[0]
    assert encode(load_tokenizer(tmp_path / "out"), "<B_SYS><C_Q><pad>") == [50, 51, 3]


@pytest.fixture
def marian(tmp_path):
    """Its vocabulary has another order, lacks some of the model's pieces, and has others."""
    proto = train_sentencepiece(prose(), model_type="unigram")
    own = sorted(entry.piece for entry in proto.pieces[3:])
    names = ["</s>", "<unk>", ">>de<<", "ж", "▁Ziel", *own[::2], *own[1::4], "<pad>"]
    vocab = {name: id_ for id_, name in enumerate(names)}
    config = {"tokenizer_class": "MarianTokenizer"}
    return folder_of(
        tmp_path / "in", proto, "source.spm", vocab=vocab, tokenizer_config=config
    ), vocab


@needs_023
@pytest.mark.parametrize(
    ("name", "ids"), [("source.spm", "model"), ("source.spm", None), ("", "model")]
)
def test_marians_model_keeps_its_own_ids_with_a_note(name, ids, marian, tmp_path):
    source, _ = marian
    notes = convert(source / name, tmp_path / "out", ids=ids).notes
    assert any("--ids folder" in note for note in notes)
    expected = real(source / "source.spm").encode("the name")
    assert encode(load_tokenizer(tmp_path / "out"), "the name") == expected
    assert verify(source / "source.spm", tmp_path / "out").exact
    assert not verify(source, tmp_path / "out").exact


@pytest.mark.parametrize(("name", "ids"), [("", None), ("source.spm", "folder")])
def test_marian_gets_its_folders_ids(name, ids, marian, tmp_path):
    source, vocab = marian
    assert convert(source / name, tmp_path / "out", ids=ids).exact
    assert runnable(from_sentencepiece(source / name, ids=ids)).get_vocab() == vocab
    assert verify(source, tmp_path / "out").exact
    tokenizer, model = load_tokenizer(tmp_path / "out"), real(source / "source.spm")
    for text in [*prose()[:300], "a ж b жж"]:
        expected = [vocab.get(piece, 1) for piece in model.encode(text, out_type=str)]
        assert encode(tokenizer, text, specials=True) == [*expected, 0]
    assert encode(tokenizer, ">>de<< a") == [2, *encode(tokenizer, "a")]
    assert runnable(tokenizer).decode([vocab["▁Ziel"]]) == "Ziel"
    assert runnable(tokenizer).get_vocab() == vocab


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.filterwarnings("ignore:This standard file")
def test_a_shifted_vocabulary_has_a_standard_file_that_exports(kind, tmp_path):
    proto = train_sentencepiece(prose(), model_type=kind, normalization_rule_name="identity")
    names = ["<s>", "<pad>", "</s>", "<unk>", *(entry.piece for entry in proto.pieces[3:])]
    vocab = {name: id_ for id_, name in enumerate(names)}
    source = folder_of(tmp_path, proto, vocab=vocab, tokenizer_config={"pad_token": "<pad>"})
    expected = [id_ + 1 if id_ else 3 for id_ in changed(proto).encode("the name ж")]
    for standard in (True, False):
        convert(source, tmp_path / "out", standard=standard)
        assert encode(load_tokenizer(tmp_path / "out"), "the name ж", specials=True) == [
            0,
            *expected,
        ]
        export(tmp_path / "out", tmp_path / "out" / "back.model")
        assert real(tmp_path / "out" / "back.model").encode("the name ж") == expected


def test_an_adapter_of_format_2_opens():
    tokenizer = load_tokenizer(FIXTURES / "adapter-2")
    assert tokens(tokenizer, "ab</s>ab") == ["▁", "ab", "</s>", "ab"]
    assert encode(tokenizer, "ab") == [8, 4]


def test_folder_ids_that_only_a_class_knows_are_not_guessed(llama, tmp_path):
    source = folder_of(tmp_path, llama, config={"model_type": "xlm-roberta"})
    with pytest.raises(InputError, match="save_pretrained"):
        from_sentencepiece(source, ids="folder")


def test_named_templates_stay_without_a_default_one(llama, tmp_path):
    (folder_of(tmp_path, llama) / "additional_chat_templates").mkdir()
    (tmp_path / "additional_chat_templates" / "tools.jinja").write_text("b")
    convert(tmp_path, tmp_path / "out")
    assert (tmp_path / "out" / "additional_chat_templates" / "tools.jinja").read_text() == "b"


@needs_transformers
def test_convert_reports_where_transformers_differs(llama, tmp_path):
    fitting = chat_folder(tmp_path / "a", llama, "decoder", legacy=False, add_bos_token=True)
    assert convert(fitting, tmp_path / "out").notes == []
    shutil.copytree(fitting, other := tmp_path / "b")
    config = config_of(other) | {"legacy": True, "chat_template": "<|go|> user"}
    (other / "tokenizer_config.json").write_text(json.dumps(config))
    (note,) = convert(other, tmp_path / "out").notes
    assert note.startswith("A chat prompt has ['<|go|>', '▁") and "LlamaTokenizer" in note
    unsaid = chat_folder(tmp_path / "c", llama, "decoder", add_bos_token=True)
    assert convert(unsaid, tmp_path / "out").notes[0].startswith("Text after a special token")


@needs_023
@pytest.mark.parametrize(
    "options",
    [{}, LIKE_LLAMA, {"treat_whitespace_as_suffix": True}, {"add_dummy_prefix": False}],
    ids=["rules", "llama", "suffix", "no prefix"],
)
@pytest.mark.parametrize("form", ["bpe", "adapter", "unigram"])
@pytest.mark.filterwarnings("ignore:This standard file")
@pytest.mark.slow
def test_word_ids_and_offsets_follow_the_words(form, options, tmp_path):
    proto = train_sentencepiece(
        prose(), model_type="bpe" if form == "bpe" else "unigram", **options
    )
    tokenizer = from_sentencepiece(folder_of(tmp_path, proto), standard=form == "unigram")
    words = ["We", "feed", "two", "hungry", "cafés"] * 5
    encoding = tokenizer.encode(text := " ".join(words), add_special_tokens=False)
    assert encoding.ids == changed(proto).encode(text)
    assert sorted(set(encoding.word_ids)) == list(range(25))
    assert [text[slice(*encoding.word_to_chars(n))].strip() for n in range(25)] == words


def test_pieces_that_span_words_stay_whole(tmp_path):
    scores = {"▁": -9, "a": -9, "b": -9, "▁a": -1, "b▁a": -2}
    tokenizer = from_sentencepiece(write_model(tmp_path / "m.model", scores))
    assert tokens(tokenizer, "a ab a") == ["a", "▁a", "b▁a"]
    assert IS_VERSION_1 or tokenizer.encode("a ab a").word_ids == [None, 0, 1, 1]


@pytest.mark.parametrize("oddity", ["twin", "no unknown"])
@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.filterwarnings("ignore:This standard file", "ignore:.*also a normal piece")
def test_odd_models_load_where_sentencepiece_loads_them(oddity, kind, tmp_path):
    proto = train_sentencepiece(prose(), model_type=kind, **LIKE_LLAMA)
    if oddity == "twin":
        proto.pieces.add(piece="</s>", score=-1)
    else:
        del proto.pieces[0]
    path, texts = folder_of(tmp_path, proto) / "tokenizer.model", ["a</s>b 語", "<unk>"]
    if (oddity, kind) == ("twin", "bpe"):
        for load in (real, SentencePieceEncoder):
            with pytest.raises((InputError, RuntimeError), match=r"already defined|twice"):
                load(path)
        return
    assert SentencePieceEncoder(path).encode_batch(texts) == real(path).encode(texts)
    for standard in (True, False):
        found = encode_all(from_sentencepiece(path, standard=standard), texts, split=True)
        assert found == real(path).encode(texts)


def test_user_defined_unigram_pieces_get_a_note_on_versions(tmp_path):
    proto = train_sentencepiece(
        prose(), model_type="unigram", user_defined_symbols=["__"], **LIKE_LLAMA
    )
    assert "0.2.1" in convert(folder_of(tmp_path, proto), tmp_path, standard=True).notes[0]
