import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from hf_unigram_fix import InputError, evaluate, sweep, train

from ..support import contents, prose

pytestmark = pytest.mark.compiled

SIZES = [600, 900, 1500]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for first, name in enumerate(("a.txt", "b.txt", "held.txt", "<b>&amp;.txt")):
        (tmp_path / name).write_text("\n".join(prose()[first::4]), "utf-8")
    return ["a.txt", "b.txt"]


@pytest.mark.filterwarnings("ignore:(min_count|The distinct words)")
@pytest.mark.parametrize(
    "options",
    [
        {"reserved": 3, "add_bos": True},
        {"preset": "byte-level", "temperature": 2, "sample_mb": 0.02},
        {"model": "bpe", "min_count": 2, "user_symbols": ["the"]},
        {"phrases": True, "weights": [1, 3]},
    ],
    ids=lambda options: "-".join(options),
)
def test_each_folder_has_the_bytes_of_a_separate_run(options, files, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "hf_unigram_fix.training.phrases._BYTES_PER_PIECE", 40
    )  # So runs are sampled.
    options = options | {"show_progress": False}
    sweep(files, "sizes", SIZES[::-1], held_out="held.txt", **options)
    for size in SIZES:
        train(files, f"alone-{size}", size, **options)
        assert contents(tmp_path / "sizes" / str(size)) == contents(tmp_path / f"alone-{size}")


def test_texts_are_read_once_and_the_result_is_that_of_evaluate(files):
    options = {"held_out": "held.txt", "text_unit": "sentence", "show_progress": False}
    result = sweep(texts=iter(prose()), output="sizes", vocab_sizes=SIZES, **options)
    assert [report.vocab_size for report in result.tokenizers] == SIZES
    assert result == evaluate([f"sizes/{size}" for size in SIZES], "held.txt", text_unit="sentence")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_the_command_shows_what_each_step_saves(files, run, tmp_path):
    held_out = ("--held-out", "held.txt", "--held-out", "<b>&amp;.txt")
    command = (
        "sweep",
        *files,
        *held_out,
        "--vocab-sizes",
        "600,900",
        "-o",
        "sizes",
        "--no-progress",
    )
    small, large = json.loads(run(*command, "--json").out)["tokenizers"]
    saving = 1 - large["sources"][0]["tokens"] / small["sources"][0]["tokens"]
    assert 0.05 < saving < 0.3

    shown = run(*command, "--html", "sizes/report.html", "--relative-to", "held.txt").out
    page = Page(tmp_path / "sizes" / "report.html")
    for text in (shown, page.text):
        assert all(part in text for part in (f"{saving:.1%}", "<b>&amp;.txt", "Gini", "Relative"))
    assert (page.tags.count("svg"), page.tags.count("circle")) == (2, 4)
    assert "b" not in page.tags


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--held-out", "absent.txt"), "absent.txt"),
        (("--vocab-sizes", "600,0"), "at least 1"),
        (("--vocab-sizes", "8k"), "8k"),
        (("--vocab-sizes", "50,600"), "too small"),
        (("--relative-to", "a.txt"), "none of the sources"),
        (("--html", "held.txt"), "would be lost"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(flags, cause, files, run, tmp_path):
    before = contents(tmp_path)
    usual = ("--held-out", "held.txt", "--vocab-sizes", "600", "-o", "sizes", "--no-progress")
    result = run("sweep", *files, *usual, *flags)
    assert (result.status, contents(tmp_path)) == (2, before)
    assert cause in result.err


def test_no_size_is_refused(files):
    with pytest.raises(InputError, match="no size"):
        sweep(files, "sizes", held_out="held.txt")


@pytest.mark.filterwarnings("error")
def test_neither_an_earlier_sweep_nor_a_held_out_file_is_trained_on(files, tmp_path):
    for size in (700, 600, 700):
        sweep(".", "sizes", [size], held_out="held.txt", show_progress=False)
    corpus = [path for path in Path().glob("*.txt") if path.name != "held.txt"]
    train(corpus, "alone", 700, show_progress=False)
    assert contents(tmp_path / "sizes/700") == contents(tmp_path / "alone")


def test_a_file_that_is_named_for_both_purposes_is_pointed_out(files):
    with pytest.warns(UserWarning, match="held.txt is both trained on and held out"):
        result = sweep(iter(["held.txt"]), "sizes", [400], held_out=iter(["held.txt"]))
    assert result.tokenizers[0].sources[0].name == "held.txt"


@pytest.mark.parametrize("as_paths", [False, True])
def test_the_files_may_come_from_a_generator(as_paths, files, tmp_path):
    names = (Path(name) if as_paths else name for name in files)
    sweep(names, "once", [400], held_out="held.txt", show_progress=False)
    sweep(files, "list", [400], held_out="held.txt", show_progress=False)
    assert contents(tmp_path / "once") == contents(tmp_path / "list") != {}
