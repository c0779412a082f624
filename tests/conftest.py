import gc
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from hf_unigram_fix import cli
from hf_unigram_fix.kernels.workers import Workers

from .support import TRANSFORMERS, prose, write_model

# The environment with tokenizers 1.x has no extras, and the oldest has transformers 4.
collect_ignore = [] if find_spec("distributed") else ["corpus/test_cluster.py"]
if TRANSFORMERS < 5:
    collect_ignore += [
        "test_transformers.py",
        "interop/test_converter.py",
        "interop/test_whole_models.py",
        "stock/test_retraining.py",
        "tasks/test_adapt.py",
        "tasks/test_other_families.py",
        "tasks/test_real_adapting.py",
        "test_examples.py",
        "test_benchmarks.py",
        "tiny_models.py",
    ]


def pytest_collection_finish():
    # Tests load large JSON files, and the collector would walk all of torch again for each one.
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "trained_folder" in getattr(item, "fixturenames", ()):
            item.add_marker("compiled")


@pytest.fixture
def workers():
    with Workers(2) as pool:
        yield pool


@pytest.fixture
def run(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            cli.main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        err = "".join(line for line in err.splitlines(True) if "compiling kernels" not in line)
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return command


@pytest.fixture(scope="session")
def prose_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("prose") / "prose.txt"
    path.write_text("\n".join(prose()) + "\n", encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory, prose_file):
    folder = tmp_path_factory.mktemp("trained") / "tokenizer"
    with pytest.raises(SystemExit):
        cli.main(
            ["train", str(prose_file), "-o", str(folder), "--vocab-size", "1500", "--no-progress"]
        )
    return folder


@pytest.fixture
def cyclic_model(tmp_path):
    """`ab` must go before `ba` and `ba` before `ab`, and `cc` keeps them from the top score."""
    scores = {"▁": -9, "a": -9, "b": -9, "c": -9, "é": -9, "cc": -1, "ab": -2, "ba": -2, "▁c": -3}
    return write_model(tmp_path / "cyclic.model", scores, add_dummy_prefix=True)
