import pytest

from hf_unigram_fix.corpus import gather
from hf_unigram_fix.read import ranges
from hf_unigram_fix.read.remote import web

from .support import TEXT


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(gather, "_RANGE_BYTES", 7000)
    monkeypatch.setattr(ranges, "MIN_COSTLY_RANGE_BYTES", 7000)
    monkeypatch.setattr(web, "BLOCK_BYTES", 7000)
    monkeypatch.setattr(web, "RETRIES", web.RETRIES.new(backoff_factor=0))
    (tmp_path / "corpus" / "inner").mkdir(parents=True)
    (tmp_path / "corpus" / "a.txt").write_bytes(TEXT)
    (tmp_path / "corpus" / "inner" / "b c.txt").write_text("from the subfolder\n")
    return tmp_path
