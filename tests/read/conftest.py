import pytest

from hf_unigram_fix.corpus import gather
from hf_unigram_fix.read import ranges
from hf_unigram_fix.read.remote import web


@pytest.fixture
def small_ranges(monkeypatch):
    """Even a small remote file is then read in several ranges and blocks."""
    monkeypatch.setattr(gather, "RANGE_BYTES", 7000)
    monkeypatch.setattr(ranges, "MIN_COSTLY_RANGE_BYTES", 7000)
    monkeypatch.setattr(web, "BLOCK_BYTES", 7000)
