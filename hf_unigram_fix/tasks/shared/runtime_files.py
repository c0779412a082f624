"""Testing a GGUF file or a ranks file that anyone made against a tokenizer."""

import warnings
from pathlib import Path

from ...errors import InputError
from ...hf.folder import Folder
from ...learning.patterns import regex_of
from ...reports.audit import RuntimeAudit
from ...runtimes.byte_level import cutting_patterns
from ...runtimes.llama_cpp.comparison import other_settings
from ...runtimes.llama_cpp.export import nearest_vocabulary
from ...runtimes.llama_cpp.files import GgufFile
from ...runtimes.tiktoken import files
from ...runtimes.tiktoken.export import added_ids, pattern_of
from ...runtimes.tiktoken.ranks import Ranks
from .runtime_audit import Batches, audit_ranks, audit_vocabulary


def audit_gguf_file(path: Path, folder: Folder, more_texts: Batches) -> RuntimeAudit:
    theirs = GgufFile(path).vocabulary()
    try:
        ours, obstacles = nearest_vocabulary(folder)
    except InputError as error:
        return audit_vocabulary(folder, theirs, [str(error)], more_texts)
    return audit_vocabulary(folder, theirs, other_settings(theirs, ours) + obstacles, more_texts)


def audit_ranks_file(path: Path, folder: Folder, more_texts: Batches) -> RuntimeAudit:
    """Where no settings file says otherwise, the tokenizer's pattern and special tokens hold."""
    description = folder.description
    pieces = files.read_pieces(path)
    settings_path = files.settings_path(path)
    if settings_path.exists():
        pattern, special_tokens = files.read_settings(settings_path)
    else:
        pattern, special_tokens = None, added_ids(description)
    files.check_no_gap(path, pieces, special_tokens)
    if pattern is None:
        pattern = pattern_of(description)
        warnings.warn(
            f"No {settings_path.name} gives the pattern, so the ranks are tested with the "
            "tokenizer's. Give tiktoken the same pattern and special tokens.",
            stacklevel=4,
        )
    result = audit_ranks(description, Ranks(pieces, regex_of(pattern), special_tokens), more_texts)

    # Two spellings of a pattern may mean the same, so this counts only where a text differs.
    has_other_pattern = cutting_patterns(description) not in (None, (regex_of(pattern),))
    if result.differing and has_other_pattern:
        result.obstacles = [
            f"The pat_str in {settings_path} is not the tokenizer's pattern. Export this tokenizer "
            "again."
        ]
    return result
