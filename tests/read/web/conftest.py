import pytest

from hf_unigram_fix.read.remote import web

from .support import TEXT


@pytest.fixture
def folder(tmp_path, monkeypatch, small_ranges):
    monkeypatch.setattr(web, "RETRIES", web.RETRIES.new(backoff_factor=0))
    (tmp_path / "corpus" / "inner").mkdir(parents=True)
    (tmp_path / "corpus" / "a.txt").write_bytes(TEXT)
    (tmp_path / "corpus" / "inner" / "b c.txt").write_text("from the subfolder\n")
    return tmp_path
