"""Ranges hold each line and each row once."""

import random

import pytest

from hf_unigram_fix import InputError
from hf_unigram_fix.read import ranges, streams
from hf_unigram_fix.read.options import Reading
from hf_unigram_fix.read.sources import find_sources
from hf_unigram_fix.read.streams import Reader
from hf_unigram_fix.read.texts import FileCorpus, read_texts


def test_the_ranges_of_a_file_are_whole_lines_that_add_up_to_it(tmp_path, monkeypatch):
    generator, path = random.Random(0), tmp_path / "a.txt"
    for _ in range(300):
        monkeypatch.setattr(streams, "BLOCK_SIZE", generator.randint(1, 9))
        path.write_bytes(data := bytes(generator.choices(b"aaaa\n\r", k=generator.randint(1, 40))))
        parts, progress = (
            ranges.cut_into_ranges(find_sources(path), Reading(), generator.randint(1, 12)),
            [],
        )
        read = [Reader(part, Reading(), progress.append).binary().read() for part in parts]
        assert (b"".join(read), sum(progress)) == (data, len(data))
        assert all(one.endswith(b"\n") for one in list(filter(None, read))[:-1])


def test_row_groups_are_dealt_to_ranges_and_keep_their_row_numbers(tmp_path, monkeypatch):
    pyarrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    monkeypatch.setattr(ranges, "MIN_COSTLY_RANGE_BYTES", 1)
    texts = [b"row %d" % number for number in range(500)]
    parquet.write_table(pyarrow.table({"text": [None, b"", *texts]}), tmp_path / "a.parquet", 37)
    parquet.write_table(pyarrow.table({"text": [*texts, b"\xff"]}), tmp_path / "b.parquet", 37)

    def read(name):
        parts = ranges.cut_into_ranges(find_sources(tmp_path / name), Reading(), 300)
        assert len(parts) > 10
        return [text.encode() for some in read_texts(FileCorpus(parts, Reading())) for text in some]

    assert read("a.parquet") == texts
    with pytest.raises(InputError, match="row 501: the text is not UTF-8"):
        read("b.parquet")
