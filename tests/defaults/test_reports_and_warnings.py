"""No figure misleads, and no call changes what the rest of the program is told."""

import json
import re
import threading
import warnings
from pathlib import Path

import pytest

import hf_unigram_fix as huf

from ..support import ROOT, W, prose
from .support import trained

pytestmark = pytest.mark.compiled


@pytest.mark.parametrize(
    "command",
    [
        "evaluate a.txt b.txt -t out",
        "sweep c.txt --held-out a.txt --held-out b.txt --vocab-sizes 300 -o sizes",
    ],
)
def test_only_translations_get_a_gini(command, run):
    trained()
    for name, words in (("a.txt", W[:50]), ("b.txt", W[50:200]), ("c.txt", W)):
        Path(name).write_text(" ".join(words))
    for flags, has_gini in (([], False), (["--relative-to", "a.txt"], True)):
        shown = run(*command.split(), *flags, "--html", "a.html").out
        (report,) = json.loads(run(*command.split(), *flags, "--json").out)["tokenizers"]
        found = ["Gini" in shown, "Gini" in Path("a.html").read_text(), report["gini"] is not None]
        assert found == [has_gini] * 3


def test_two_threads_that_train_with_phrases_leave_the_warning_filters_alone():
    trained(phrases=True)  # This imports all that is needed. Some libraries add filters then.
    filters = list(warnings.filters)
    seen = []

    def texts():
        for text in prose()[:2000]:
            seen.append(warnings.filters == filters)
            yield text

    def train(output):
        huf.train(texts=texts(), output=output, vocab_size=700, phrases=True, model="bpe")

    threads = [threading.Thread(target=train, args=[name]) for name in "ab"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(seen), all(seen), warnings.filters) == (4000, True, filters)


def test_only_the_command_line_touches_the_warning_filters():
    touching = [
        path.parent.name
        for path in (ROOT / "hf_unigram_fix").rglob("*.py")
        if re.search("catch_warnings|simplefilter|filterwarnings", path.read_text("utf-8"))
    ]
    assert touching == ["cli"]


@pytest.mark.parametrize("options", [{"phrases": True}, {"min_count": 2}], ids=str)
def test_a_second_pass_repeats_no_warning(options):
    rows = [f"{number},{' '.join(W[number : number + 4])}" for number in range(290)]
    Path("a.csv").write_text("\n".join(["Title,", "id,text", *rows, "1,2,3"]))
    with pytest.warns(UserWarning) as caught:
        trained(size=400, files="a.csv", skip_bad_records=True, **options)
    said = [str(warning.message) for warning in caught]
    assert [sum(word in message for message in said) for word in ("title", "Skipped")] == [1, 1]
