import errno
import os
import shutil
import tempfile
from functools import partial

import pytest

from hf_unigram_fix import convert

from .support import FIXTURES, contents, python


@pytest.mark.parametrize("earlier", [None, "ours", "another's"])
def test_a_full_disk_at_the_second_file_changes_nothing(earlier, tmp_path, monkeypatch):
    model = FIXTURES / "release-0.3.0" / "exported.model"
    if earlier == "ours":
        convert(model, tmp_path / "out", add_eos=True)
    elif earlier:
        shutil.copytree(FIXTURES / "trained-1", tmp_path / "out")
    before, synced = contents(tmp_path), []

    def fsync(descriptor):
        synced.append(descriptor)
        if len(synced) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        convert(model, tmp_path / "out")
    assert contents(tmp_path) == before
    assert os.listdir(tmp_path) == ["out"] * bool(earlier)


@pytest.mark.parametrize(
    "command", [("count", "-o", "out"), ("train", "--vocab-size", "900", "-o", "out")]
)
@pytest.mark.parametrize("fate", ["killed", "full"])
@pytest.mark.slow
def test_a_command_that_dies_while_writing_leaves_the_earlier_output(
    command, fate, prose_file, tmp_path
):
    assert python("-m", "hf_unigram_fix", *command, prose_file, cwd=tmp_path).returncode == 0
    before = contents(tmp_path)
    trouble = {
        "killed": "os.fsync = lambda _: os.kill(os.getpid(), 9)",
        "full": "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))",
    }
    script = f"import os, resource; {trouble[fate]}; from hf_unigram_fix.cli import main; main()"
    result = python("-c", script, *command, prose_file, "--min-count", 2, cwd=tmp_path)
    assert result.returncode == {"killed": -9, "full": 2}[fate]
    assert "Traceback" not in result.stderr
    visible = {name: data for name, data in contents(tmp_path).items() if not name.endswith(".tmp")}
    assert (visible if fate == "killed" else contents(tmp_path)) == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_folder_for_temporary_files_is_named(tmp_path, monkeypatch, run):
    monkeypatch.setattr("hf_unigram_fix.corpus.local.FULL_ENTRIES", 1)
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "w+b"))
    (tmp_path / "a.txt").write_text("a b c a")
    result = run("count", tmp_path / "a.txt", "-o", tmp_path / "a.tsv", "--min-count", 2)
    assert f"{tempfile.gettempdir()}: No space left" in result.err
    assert "set TMPDIR" in result.err
