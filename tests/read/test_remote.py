"""A corpus behind a URL gives what the same files give on the disk."""

import gzip
import json
import shutil
import zipfile
from importlib.util import find_spec
from pathlib import Path

import fsspec
import pytest

from hf_unigram_fix import InputError, count_words
from hf_unigram_fix.read import ranges, streams
from hf_unigram_fix.read.options import Reading
from hf_unigram_fix.read.sources import find_sources

from ..servers import BreaksOff, NoSizes, Ranges, WholeFiles, serving
from ..support import contents, make, prose

pytestmark = pytest.mark.filterwarnings("ignore:.*plain files among")


@pytest.fixture
def folder(tmp_path, small_ranges):
    (folder := tmp_path / "corpus" / "inner").mkdir(parents=True)
    texts = prose()[:600]
    (folder.parent / "a.txt").write_text("\n".join(texts), "utf-8")
    (folder.parent / ".gitattributes").write_text("hidden")
    (folder / "b.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    (folder / "c.tsv.gz").write_bytes(gzip.compress(b"id\ttext\n1\tfrom a table\n"))
    if find_spec("pyarrow"):
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table({"text": texts}), folder / "d.parquet", 100)
    return folder.parent


@pytest.fixture
def memory(folder):
    system = fsspec.filesystem("memory")
    system.pipe({f"/corpus/{name}": data for name, data in contents(folder).items()})
    yield "memory://corpus"
    system.rm("/corpus", recursive=True)


def check_same_counts(url, folder):
    for name in ("", "/", "/a.txt", "/inner/*.jsonl", "/**/*.gz"):
        assert count_words(make(), url + name) == count_words(make(), f"{folder}{name}"), name


def test_files_folders_and_globs_in_memory(memory, folder):
    check_same_counts(memory, folder)
    check_same_counts(folder.as_uri(), folder)


@pytest.mark.parametrize("handler", [Ranges, WholeFiles, NoSizes])
def test_files_folders_and_globs_on_a_web_server(folder, handler):
    with serving(folder.parent, handler) as url:
        check_same_counts(f"{url}/corpus", folder)
        signed = find_sources(f"{url}/corpus/inner/b.jsonl?signature=1.2")
        parts = ranges.cut_into_ranges(signed, Reading(), 7000)
    assert (parts[0].file_format, len(parts) > 1) == ("jsonl", handler is Ranges)


@pytest.mark.compiled
def test_counts_of_unknown_size_bring_their_preset(folder, tmp_path, run):
    run("count", folder / "a.txt", "-o", folder / "a.tsv", "--preset", "plain")
    with serving(folder, NoSizes) as url:
        for name, place in (("remote", url), ("local", folder)):
            run("train", "--counts", f"{place}/a.tsv", "-o", tmp_path / name, "--vocab-size", 500)
    assert contents(tmp_path / "remote") == contents(tmp_path / "local") != {}


def test_a_chain_reads_inside_an_archive(folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(folder / "a.txt", "a.txt")
    inside = f"zip://*.txt::{(tmp_path / 'all.zip').as_uri()}"
    assert count_words(make(), inside) == count_words(make(), folder / "a.txt")


@pytest.mark.parametrize("handler", [Ranges, WholeFiles, NoSizes])
@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_on_a_web_server_is_read_as_its_folder(folder, tmp_path, handler, kind):
    name = Path(shutil.make_archive(tmp_path / "all", kind, folder)).name
    protocol = kind.removeprefix("gz")
    with serving(tmp_path, handler) as url:
        assert count_words(make(), f"{url}/{name}") == count_words(make(), folder)
        for cache in ("", "simplecache::"):
            counts = count_words(make(), f"{protocol}://*.txt::{cache}{url}/{name}")
            assert counts == count_words(make(), folder / "a.txt")


@pytest.mark.compiled
def test_the_commands_take_urls(memory, folder, tmp_path, run):
    for name, place in (("remote", memory), ("local", folder)):
        assert (
            run("train", f"{place}/a.txt", "-o", tmp_path / name, "--vocab-size", 500).status == 0
        )
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")
    assert run("evaluate", f"{memory}/a.txt", "-t", tmp_path / "remote").status == 0
    before = contents(folder)
    assert "would be lost" in run("count", (folder / "a.txt").as_uri(), "-o", folder / "a.txt").err
    assert contents(folder) == before


def test_a_wrong_address_is_named(memory):
    for name in ("b.txt", "*.csv"):
        with pytest.raises(FileNotFoundError, match=r"memory://corpus/.*Check the address"):
            count_words(make(), f"{memory}/{name}")
    with pytest.raises(InputError, match="Protocol not known: nowhere"):
        count_words(make(), "nowhere://corpus")


@pytest.mark.parametrize("damage", [b"{\n", b'"\xff"\n'])
def test_damage_in_a_late_range_is_named_by_its_byte(memory, folder, damage, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_SIZE", 500)
    with fsspec.open(f"{memory}/inner/b.jsonl", "ab") as file:
        file.write(damage)
    offset = (folder / "inner" / "b.jsonl").stat().st_size
    with pytest.raises(InputError, match=rf"corpus/inner/b\.jsonl, the line at byte {offset:,}:"):
        count_words(make(), f"{memory}/inner/b.jsonl")


def test_a_glob_leaves_out_hidden_files_unless_it_names_them(memory, folder):
    for pattern in ("*", "**", "**/*", ".git*"):
        assert count_words(make(), f"{memory}/{pattern}") == count_words(make(), folder / pattern)


def test_a_download_that_breaks_off_is_an_error(folder):
    with serving(folder, BreaksOff) as url:
        with pytest.raises(InputError, match=r"a\.txt cannot be read.*the connection"):
            count_words(make(), f"{url}/a.txt")
        with pytest.raises(FileNotFoundError, match="404"):
            count_words(make(), f"{url}/b.txt")
