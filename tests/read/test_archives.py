"""An archive gives the counts of the folder that it unpacks to."""

import gzip
import io
import json
import shutil
import sys
import tarfile
import zipfile

import pytest

from hf_unigram_fix import InputError, WordCounts

from ..support import count, prose

pytestmark = pytest.mark.filterwarnings("ignore:.*plain files among")


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "corpus"
    for name in ("inner", ".git", "__MACOSX"):
        (folder / name).mkdir(parents=True)
    for number in range(8):
        (folder / f"{number}.txt").write_text("\n".join(prose()[number::8]), "utf-8")
    (folder / "empty.txt").touch()
    (folder / "inner" / "a.jsonl.gz").write_bytes(gzip.compress(b'{"text": "a record"}'))
    (folder / "inner" / "b.tsv").write_text("id\ttext\n1\ta row\n", "utf-16")
    (folder / "inner" / f"{'long' * 40}é.txt").write_text("a long name")
    (folder / ".git" / "config").write_text("hidden")
    (folder / "__MACOSX" / "._0.txt").write_bytes(b"\0\5\26\7" + bytes(99))
    return folder


def pack(folder, name):
    path = folder.parent / name
    if name.endswith(".zip"):
        return shutil.make_archive(path.with_suffix(""), "zip", folder)
    compression = {"tar": "", "tgz": "gz"}.get(path.suffix[1:], path.suffix[1:])
    with tarfile.open(path, f"w:{compression}") as archive:
        archive.add(folder, ".")
    return path


def tar_of(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members:
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["c.tar", "c.tar.gz", "c.tgz", "c.tar.xz", "c.tar.bz2", "c.zip"])
def test_an_archive_is_read_as_its_folder(folder, name):
    path = pack(folder, name)
    kind = "zip" if name.endswith(".zip") else "tar"
    assert count(path, num_threads=4) == count(folder)
    for pattern in ("**", "*", "", "*.txt", "inner", "**/*.tsv", "3.txt", ".git/*"):
        assert count(f"{kind}://{pattern}::{path}") == count(folder / pattern), pattern
    with pytest.raises(InputError, match=r"holds no files like \*\.md"):
        count(f"{kind}://*.md::{path}")


def test_archives_in_a_folder_and_in_each_other(folder, tmp_path):
    (tmp_path / "shards").mkdir()
    for name in ("c.tgz", "c.zip"):
        shutil.move(pack(folder, name), tmp_path / "shards")
    outer = pack(tmp_path / "shards", "outer.tar")
    assert count(tmp_path / "shards") == count(outer) == count([folder, folder])
    assert count(f"zip://*.txt::tar://c.zip::{outer}") == count(folder / "*.txt")


def test_an_archive_on_standard_input(folder, monkeypatch):
    data = pack(folder, "c.tgz").read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert count("tar://**::-") == count(folder)


def test_links_count_as_they_do_in_the_folder(folder):
    (folder / "hard.txt").hardlink_to(folder / "0.txt")
    (folder / "inner" / "soft.txt").symlink_to("../1.txt")
    (folder / "chain.txt").symlink_to("inner/soft.txt")
    (folder / "same").symlink_to("inner")
    expected = count(folder)
    assert count(pack(folder, "c.tgz")) == expected
    (folder / "outside.txt").symlink_to("../0.txt")
    with pytest.warns(UserWarning, match="does not hold, such as outside.txt"):
        assert count(pack(folder, "c.tgz")) == expected


def test_the_options_hold_for_each_member(tmp_path):
    record = json.dumps({"body": "a"}).encode()
    (tmp_path / "c.tar").write_bytes(tar_of(("a", record), ("b", record + b"\n{")))
    options = {"file_format": "jsonl", "text_field": "body"}
    with pytest.raises(InputError, match=r"c\.tar/b, line 2: broken JSON"):
        count(tmp_path / "c.tar", **options)
    with pytest.warns(UserWarning, match="Skipped 1 bad record"):
        assert count(tmp_path / "c.tar", skip_bad_records=True, **options) == {"▁a": 2}


def test_counts_files_in_an_archive_add_up(folder, tmp_path):
    (tmp_path / "counts").mkdir()
    for name in ("a.tsv", "b.tsv"):
        count(folder).save(tmp_path / "counts" / name)
    assert WordCounts.load(pack(tmp_path / "counts", "c.zip")) == count([folder, folder])


TWO_FILES = tar_of(("a.txt", b"a\n" * 512), ("b.txt", b"b\n" * 512))


@pytest.mark.parametrize(
    "data",
    [
        *(TWO_FILES[:size] for size in (0, 100, 512, 1000, 1536, 1600, 2048, 3072)),
        TWO_FILES[:1540] + b"damage" + TWO_FILES[1546:],
        TWO_FILES * 2,
        gzip.compress(TWO_FILES)[:-4],
        gzip.compress(TWO_FILES)[:-8] + bytes(8),
    ],
    ids=len,
)
def test_a_damaged_tar_is_never_read_in_part(tmp_path, data):
    (tmp_path / "c.tar").write_bytes(data)
    with pytest.raises(InputError, match=r"c\.tar.*(cut off|damaged)"):
        count(tmp_path / "c.tar", skip_bad_records=True)


def test_a_damaged_zip_is_never_read_in_part(tmp_path):
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("a.txt", "some words\n" * 99)
    data = (tmp_path / "c.zip").read_bytes()
    for damaged in (data[:-30], data.replace(b"some", b"same", 1)):
        (tmp_path / "c.zip").write_bytes(damaged)
        with pytest.raises(InputError, match=r"c\.zip.*damaged"):
            count(tmp_path / "c.zip", skip_bad_records=True)


def test_a_tar_with_two_versions_of_a_file_is_refused(tmp_path):
    (tmp_path / "c.tar").write_bytes(tar_of(("a.txt", b"old"), ("./a.txt", b"new")))
    with pytest.raises(InputError, match=r"holds a\.txt twice"):
        count(tmp_path / "c.tar")


def test_links_to_folders_are_followed(folder):
    (folder / "shown").symlink_to(".git")
    (folder / "through.txt").symlink_to("shown/config")
    path = pack(folder, "c.tar")
    assert count(path) == count(folder)
    assert count(f"tar://shown/*::{path}") == count(folder / "shown" / "*")


def test_no_chain_lets_the_members_of_a_tar_share_a_position(folder):
    path = pack(folder, "c.tgz")
    assert count(f"simplecache::tar://**::{path}", num_threads=4) == count(folder)
    with pytest.raises(InputError, match="Begin the chain with tar://"):
        count(f"dir://inner::tar://::{path}")


def test_text_in_the_language_whose_code_is_tar_is_text(tmp_path):
    (tmp_path / "train.tar").write_text("kuira ba")
    assert count(tmp_path / "train.tar") == {"▁kuira": 1, "▁ba\n": 1}


def test_a_member_that_is_not_selected_is_not_opened(tmp_path):
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("a.txt", "a")
        archive.writestr("locked.bin", "b")
        archive.getinfo("locked.bin").flag_bits |= 1
    assert count(f"zip://*.txt::{tmp_path}/c.zip") == {"▁a\n": 1}
    with pytest.raises(InputError, match=r"locked\.bin: the archive is .*locked"):
        count(tmp_path / "c.zip")


@pytest.mark.parametrize(
    ("name", "first_member"), [("a.xlsx", "[Content_Types].xml"), ("b.docx", "word/document.xml")]
)
def test_an_office_file_is_not_called_an_archive(name, first_member, tmp_path):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr(first_member, "<xml/>")
    with pytest.raises(InputError, match="Save it as CSV"):
        count(tmp_path / name)
