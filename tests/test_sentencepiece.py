"""The drop-in beside the real trainer, with the same flags."""

import io
import re
import sys
from pathlib import Path

import pytest
import sentencepiece

from hf_unigram_fix import InputError, convert, verify
from hf_unigram_fix.sentencepiece import SentencePieceTrainer
from hf_unigram_fix.spm import flags

from .support import ROOT, ModelProto, W, corpus, prose, python, real

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("ignore:Skipped")]
# The flags that these toolkits' recipes give, at a smaller size.
RECIPES = {
    "icefall": "--input_sentence_size=100000000 --character_coverage=1.0 "
    "--user_defined_symbols=<blk>,<sos/eos> --unk_id=2 --bos_id=-1 --eos_id=-1",
    "espnet": "--character_coverage=1.0 --input_sentence_size=100000000 "
    "--user_defined_symbols=<sc>,[noise]",
    "fairseq": "--character_coverage=1.0 --num_threads=8 --unk_id=3 --bos_id=0 --eos_id=2 "
    "--pad_id=1",
    "nemo": "--shuffle_input_sentence=true --hard_vocab_limit=false --character_coverage=1.0 "
    "--bos_id=-1 --eos_id=-1 --normalization_rule_name=nmt_nfkc_cf "
    "--remove_extra_whitespaces=false",
    "llama2.c": "--self_test_sample_size=0 --input_format=text --character_coverage=1.0 "
    "--num_threads=2 --split_digits=true --allow_whitespace_only_pieces=true "
    "--byte_fallback=true --unk_surface=? --normalization_rule_name=identity",
}
MORE = [
    "",
    "--treat_whitespace_as_suffix --pad_id=599 --control_symbols=<a>,<b> "
    "--user_defined_symbols=</s>,if,▁the▁",
    "--split_by_whitespace=false --max_sentencepiece_length=9 --character_coverage=0.99",
    "--split_by_whitespace=false --treat_whitespace_as_suffix=true --split_by_number=false",
    "--split_by_unicode_script=false --add_dummy_prefix=false --required_chars=жз "
    "--max_sentence_length=60",
    "--normalization_rule_name=identity --remove_extra_whitespaces=false",
    "--normalization_rule_name=identity --remove_extra_whitespaces=false "
    "--allow_whitespace_only_pieces --treat_whitespace_as_suffix",
    "--normalization_rule_tsv=rules.tsv --denormalization_rule_tsv=rules.tsv "
    "--unk_piece=[UNK] --vocabulary_output_piece_score=false",
    "--input_sentence_size=900 --shuffle_input_sentence=false --pretokenization_delimiter=_",
    "--byte_fallback --unk_id=-1",
]


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = ["   ", "Ｆｕｌｌ ｗｉｄｔｈ 12 a1b [noise] <s> 猫だ", "skipped \u2585", "a\0b"] * 9
    Path("a.txt").write_text("\n".join([*odd, *prose()[:2500]]) + "\n", "utf-8")
    Path("rules.tsv").write_text("61 6E\t58\n2E\t21 21\n")


def both(line):
    for prefix, trainer in (
        ("ours", SentencePieceTrainer),
        ("theirs", sentencepiece.SentencePieceTrainer),
    ):
        trainer.Train(f"--model_prefix={prefix} --minloglevel=2 {line}".strip())
    return [
        ModelProto.FromString(Path(f"{name}.model").read_bytes()) for name in ("ours", "theirs")
    ]


@pytest.mark.parametrize("kind", ["unigram", "bpe", "char"])
@pytest.mark.parametrize("line", [*RECIPES.values(), *MORE], ids=[*RECIPES, *range(len(MORE))])
def test_the_same_flags_give_the_same_layout_and_for_bpe_the_same_pieces(line, kind):
    if kind == "char":  # It has few pieces, and no words.
        line = line.replace("599", "40").replace("--pretokenization_delimiter=_", "")
    ours, theirs = both(f"--input=a.txt --vocab_size=600 --model_type={kind} {line}")
    for one in (ours, theirs):
        one.trainer_spec.model_prefix = ""
    assert [entry.type for entry in ours.pieces] == [entry.type for entry in theirs.pieces]
    assert [e.piece for e in ours.pieces if e.type != 1] == [
        e.piece for e in theirs.pieces if e.type != 1
    ]
    assert (ours.normalizer_spec, ours.denormalizer_spec) == (
        theirs.normalizer_spec,
        theirs.denormalizer_spec,
    )
    for field in ours.trainer_spec.DESCRIPTOR.fields:
        assert getattr(ours.trainer_spec, field.name) == getattr(theirs.trainer_spec, field.name), (
            field.name
        )
    if kind == "bpe":
        assert Path("ours.vocab").read_bytes() == Path("theirs.vocab").read_bytes()
    elif kind == "char":
        assert [entry.piece for entry in ours.pieces] == [entry.piece for entry in theirs.pieces]
    else:
        counts = [
            sum(map(len, real(f"{name}.model").encode(prose()[2500:])))
            for name in ("ours", "theirs")
        ]
        assert counts[0] < counts[1]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "size"), [("pride", 1000), ("cjk", 8000)])
def test_unigram_needs_fewer_held_out_tokens(name, size):
    Path("a.txt").write_text("\n".join(corpus(f"{name}.train")), "utf-8")
    both(f"--input=a.txt --vocab_size={size}")
    counts = [
        sum(map(len, real(f"{one}.model").encode(corpus(f"{name}.test"))))
        for one in ("ours", "theirs")
    ]
    assert counts[0] < counts[1]


def test_every_way_to_call_gives_the_same_pieces(run):
    lines = Path("a.txt").read_text("utf-8").split("\n")
    Path("b.txt").write_bytes("\r\n".join(lines[:999]).encode("utf-8-sig"))
    Path("c.txt").write_text("\n".join(lines[999:]), "utf-16")
    Path("a.tsv").write_text(
        "".join(f"{line}\t1\n" for line in lines if "\t" not in line and line.strip()), "utf-8"
    )
    Path("symbols").write_text("<a>\n,\n")
    options = {
        "vocab_size": 400,
        "user_defined_symbols": ["<a>", ","],
        "split_digits": True,
        "bos_id": -1,
    }
    SentencePieceTrainer.train(input=Path("a.txt"), model_prefix="m1", **options)
    SentencePieceTrainer.train(input=["b.txt", "c.txt"], model_prefix="deep/m2", **options)
    SentencePieceTrainer.train(
        input="a.tsv", input_format="tsv", model_prefix="m3", num_threads=1, **options
    )
    line = "--input b.txt,c.txt -model_prefix=m4 --vocab_size 400 --split_digits --bos_id -1"
    assert run("spm-train", *line.split(), "--user_defined_symbols_file=symbols").status == 0
    SentencePieceTrainer.Train(f'--model_prefix=m5 {line} --user_defined_symbols=<a>,","')
    assert (
        len({Path(f"{name}.vocab").read_bytes() for name in ("m1", "deep/m2", "m3", "m4", "m5")})
        == 1
    )
    with open("a.txt", "rb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=file, model_writer=(out := io.BytesIO()), **options
        )
    assert (
        ModelProto.FromString(out.getvalue()).pieces
        == ModelProto.FromString(Path("m1.model").read_bytes()).pieces
    )


def test_one_changed_import_serves_a_whole_recipe():
    import hf_unigram_fix.sentencepiece as spm

    surface = r" \342\201\207 "  # As llama2.c has it.
    spm.SentencePieceTrainer.train(
        input="a.txt",
        model_prefix="m",
        vocab_size=4e2,
        user_defined_symbols="",
        unk_surface=surface,
    )
    model = spm.SentencePieceProcessor("m.model")
    assert type(model) is sentencepiece.SentencePieceProcessor
    assert (len(model), model.decode([0])) == (400, surface)


def test_the_counts_of_a_tsv_weigh():
    Path("a.tsv").write_text("".join(f"{word} {word[:2]}\t{n + 1}\n" for n, word in enumerate(W)))
    both("--input=a.tsv --input_format=tsv --model_type=bpe --vocab_size=200")
    assert Path("ours.vocab").read_bytes() == Path("theirs.vocab").read_bytes()


def test_a_sample_is_spread_over_the_corpus_and_repeats():
    def sample(**options):
        sentences = (chr(0x4E00 + number) * 30 for number in range(9000))
        SentencePieceTrainer.train(
            sentence_iterator=sentences,
            model_prefix="m",
            model_type="char",
            character_coverage=1,
            input_sentence_size=300,
            **options,
        )
        return [
            ord(line[0]) - 0x4E00
            for line in Path("m.vocab").read_text("utf-8").splitlines()[3:]
            if line[0] != "▁"
        ]

    assert sample() == sample() != sample(random_seed=1)
    assert len(sample()) == 300 and 110 < sum(number < 4500 for number in sample()) < 190


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_the_model_samples_and_converts(kind):
    SentencePieceTrainer.train(input="a.txt", model_prefix="m", vocab_size=600, model_type=kind)
    model, text = real("m.model"), "the interpreter raises"
    if kind == "unigram":
        assert model.nbest_encode_as_pieces(text, 3)[0] == model.encode_as_pieces(text)
        assert 0.95 < sum(2.718282 ** model.get_score(id_) for id_ in range(3, 600)) <= 1.01
    assert len({tuple(model.sample_encode_as_pieces(text, -1, 0.2)) for _ in range(50)}) > 1
    convert("m.model", "out")
    assert verify("m.model", "out", "a.txt").differing == 0


@pytest.mark.parametrize(
    ("line", "message", "also_theirs"),
    [
        ("--vocab_size=90000", r"too high.*<= \d+", True),
        ("--vocab_size=20", "smallest size that fits", True),
        ("--pad_id=1", "clashes with <s>", True),
        ("--unk_id=-1", "needs byte_fallback", True),
        ("--eos_id=600", "beyond vocab_size", True),
        ("--user_defined_symbols=a,a", "given twice", True),
        ("--character_coverage=0.5", "from 0.98 to 1.0", True),
        ("--vocab_sise=9", "Did you mean 'vocab_size'", True),
        ("--byte_fallback=maybe", "true or false", True),
        ("--normalization_rule_name=best", "Use nmt_nfkc", True),
        ("--input_format=tsv", "a tab and a count", True),
        ("--input=absent.txt", "does not exist", True),
        ("--model_type=word", "not supported", False),
        ("--enable_differential_privacy", "no noise", False),
        ("--seed_sentencepieces_file=a.txt", "seeds come from", False),
        ("--max_sentence_length", "needs a value", False),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(line, message, also_theirs, run):
    given = {"input": "a.txt", "model_prefix": "m", "vocab_size": "600"}
    result = run(
        "spm-train", "--quiet", *(f"--{name}={value}" for name, value in given.items()), line
    )
    assert (result.status, result.err.count("\n"), list(Path().glob("m.*"))) == (2, 1, [])
    assert re.search(message, result.err)
    for trainer in (
        (SentencePieceTrainer, sentencepiece.SentencePieceTrainer) if also_theirs else ()
    ):
        with pytest.raises((RuntimeError, OSError, ValueError)):
            trainer.train(**given | flags.split_arguments([line]), minloglevel=2)


def test_an_error_is_of_both_kinds():
    with pytest.raises(RuntimeError, match="either input or sentence_iterator") as caught:
        SentencePieceTrainer.train(model_prefix="m")
    assert isinstance(caught.value, InputError)


def test_the_docs_give_every_flag_its_fate():
    rows = [
        line.split(" | ")
        for line in (ROOT / "docs" / "spm-train.md").read_text("utf-8").splitlines()
    ]
    fates = {"| Works": flags.WORKING, "| Accepted": flags.IGNORED, "| Refused": flags.REFUSED}
    for fate, names in fates.items():
        assert {
            name for row in rows if row[0] == fate for name in re.findall(r"`(\w+)`", row[1])
        } == set(names)
    fields = {
        field.name
        for spec in (ModelProto().trainer_spec, ModelProto().normalizer_spec)
        for field in spec.DESCRIPTOR.fields
    }
    assert fields <= {name for names in fates.values() for name in names}


def test_the_module_has_what_the_real_one_has():
    script = """
import sentencepiece
import hf_unigram_fix.sentencepiece as spm
from hf_unigram_fix.sentencepiece import *
assert spm.__version__ == sentencepiece.__version__
assert SentencePieceProcessor is sentencepiece.SentencePieceProcessor
assert SentencePieceTrainer is not sentencepiece.SentencePieceTrainer
"""
    if "sentencepiece.sentencepiece_model_pb2" in sys.modules:  # It needs a recent protobuf.
        script += """
from hf_unigram_fix.sentencepiece import sentencepiece_model_pb2, sentencepiece_pb2
import hf_unigram_fix.sentencepiece.sentencepiece_model_pb2 as by_path
assert by_path.ModelProto is sentencepiece_model_pb2.ModelProto
"""
    result = python("-c", script)
    assert result.returncode == 0, result.stderr


def test_of_a_repeated_flag_the_library_takes_the_first_and_the_command_the_last(run):
    line = "--input=a.txt --model_prefix=m --vocab_size=300 --vocab_size=400"
    for trainer in (sentencepiece.SentencePieceTrainer, SentencePieceTrainer):
        trainer.Train(line)
        assert real("m.model").vocab_size() == 300
    run("spm-train", *line.split())
    assert real("m.model").vocab_size() == 400


@pytest.mark.parametrize(
    ("escapes", "flags"),
    [(True, {"add_dummy_prefix": True}), (True, {"normalization_rule_name": "nfkc"}), (False, {})],
)
def test_a_normalizer_is_refused_where_sentencepiece_refuses_it(escapes, flags):
    normalizer = sentencepiece.SentencePieceNormalizer(rule_name="nfkc", escape_whitespaces=escapes)
    for trainer in (sentencepiece.SentencePieceTrainer, SentencePieceTrainer):
        with pytest.raises((RuntimeError, ValueError)):
            trainer.train(
                input="a.txt", model_prefix="m", vocab_size=300, normalizer=normalizer, **flags
            )


@pytest.mark.parametrize("flag", ["input", "user_defined_symbols_file"])
def test_a_missing_file_is_a_runtime_error_too(flag):
    with pytest.raises(RuntimeError, match="gone") as caught:
        SentencePieceTrainer.train(**{"input": "a.txt", "model_prefix": "m", flag: "gone"})
    assert isinstance(caught.value, FileNotFoundError)


@pytest.mark.parametrize("input_format", ["text", "tsv"])
def test_a_line_beyond_the_limit_of_a_word_is_skipped_as_any_long_one(input_format, monkeypatch):
    monkeypatch.setattr("hf_unigram_fix.corpus.tally.MAX_WORD_BYTES", 5000)
    Path("long.txt").write_text("".join(f"{line}\t1\n" for line in ["abc d", "z" * 9000]))
    with pytest.warns(UserWarning, match="Skipped 1 sentences"):
        SentencePieceTrainer.train(
            input="long.txt", input_format=input_format, model_prefix="m", model_type="char"
        )
    assert "z" not in Path("m.vocab").read_text("utf-8")


@pytest.mark.parametrize("symbol", ["\n", "a\tb"])
def test_the_string_of_flags_is_split_at_spaces_only(symbol):
    line = f"--input=a.txt --vocab_size=300 --user_defined_symbols=<sep>,{symbol} --model_prefix="
    SentencePieceTrainer.train(f"{line}ours")
    sentencepiece.SentencePieceTrainer.train(f"{line}theirs")
    for name in ("ours.model", "theirs.model"):
        assert real(name).id_to_piece([3, 4]) == ["<sep>", symbol]
