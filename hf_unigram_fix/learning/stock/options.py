"""The options that the stock trainers have, for retraining too. docs/trainers.md explains each.

The command imports this module for `--help`, so it must load neither NumPy nor Numba.
"""

import sys
from dataclasses import dataclass

from ...errors import check_choice, check_count, check_text, check_type
from ..options import Training

BARS, JSON_LINES, SILENT = "indicatif", "json", "silent"  # The values of `progress_format`.


@dataclass(kw_only=True, eq=False)
class MergeOptions:
    min_frequency: int = 0
    limit_alphabet: int | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    max_token_length: int | None = None
    progress_format: str = BARS

    def check_merging(self) -> None:
        """Refuse one of these options if it has the wrong type, or is out of range."""
        check_count("min_frequency", self.min_frequency, least=0)
        check_count("limit_alphabet", self.limit_alphabet, optional=True, least=0)
        check_count("max_token_length", self.max_token_length, optional=True, least=0)
        check_choice("progress_format", self.progress_format, (BARS, JSON_LINES, SILENT))
        for name in ("continuing_subword_prefix", "end_of_word_suffix"):
            affix = getattr(self, name)
            check_type(name, affix, str | None, "a string")
            check_text(name, [affix])


@dataclass(kw_only=True, eq=False)
class MergeTraining(Training, MergeOptions):
    """The options for retraining a template."""

    max_piece_length: int = sys.maxsize

    def check(self) -> None:
        super().check()
        self.check_merging()


@dataclass(kw_only=True, eq=False)
class WordLevelTraining(Training):
    min_frequency: int = MergeOptions.min_frequency

    def check(self) -> None:
        super().check()
        check_count("min_frequency", self.min_frequency, least=0)
