"""Comparing a tokenizer with the real tiktoken. Both sides match special tokens in the text."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

from ...errors import InputError, warn
from ...hf.byte_level_bpe import check_pattern
from ...hf.description import Description, token_names
from ...hf.patterns import regex_of
from ...reports.audit import Audit
from ..byte_level import cutting_patterns, obstacles_around_merges
from ..compare_ids import Batches, Contender, compare_ids, explain
from ..merge_proof import differences_from_scores
from ..opened import OpenedTokenizer
from ..probes import probes_for
from . import files
from .dialects import from_tiktoken
from .export import NOT_BYTE_LEVEL, added_ids, pattern_of
from .ranks import NAME, Ranks


def audit_ranks(tokenizer: OpenedTokenizer, ranks: Ranks, more_texts: Batches = ()) -> Audit:
    description = tokenizer.description
    unproved = []  # Strings that tiktoken merges otherwise than the merge list does.
    if tokenizer.is_byte_level_bpe:
        unproved = differences_from_scores(description["model"]["merges"], ranks.scores())
    batches = chain([("probes", probes_for(description, unproved))], more_texts)
    actual = Contender(ranks.encoder(), ranks.token_names())
    tested = compare_ids(Contender.of(description), actual, batches)

    obstacles = _obstacles_in_settings(tokenizer, ranks)
    obstacles = obstacles or explain(tested, unproved, description, NAME, ranks.special_tokens)
    return replace(tested, runtime=NAME, obstacles=obstacles)


def audit_ranks_file(path: Path, tokenizer: OpenedTokenizer, more_texts: Batches) -> Audit:
    """Where no settings file says otherwise, the tokenizer's pattern and special tokens hold."""
    description = tokenizer.description
    stored = files.read_stored(path, added_ids(description))
    settings_path = files.settings_path(path)
    pattern = stored.pattern
    if pattern is None:
        pattern = pattern_of(tokenizer)
        warn(
            f"No {settings_path.name} gives the pattern, so the ranks are tested with the "
            "tokenizer's. Give tiktoken the same pattern and special tokens."
        )
    # `convert` fills an idle id with a special token.
    fillers = {
        token: id_ for token, id_ in added_ids(description).items() if id_ in stored.idle_ids
    }
    ranks = Ranks(stored.pieces, regex_of(pattern), fillers | stored.special_tokens)
    result = audit_ranks(tokenizer, ranks, more_texts)

    # Two spellings of a pattern may mean the same, so this counts only where a text differs.
    has_other_pattern = cutting_patterns(description) not in (None, (regex_of(pattern),))
    if result.differing and has_other_pattern:
        result.obstacles = [
            f"The pat_str in {settings_path} is not the tokenizer's pattern. Export this tokenizer "
            "again."
        ]
    return result


def _obstacles_in_settings(tokenizer: OpenedTokenizer, ranks: Ranks) -> list[str]:
    if not tokenizer.is_byte_level_bpe:
        return [NOT_BYTE_LEVEL]
    description = tokenizer.description
    obstacles = obstacles_around_merges(description, NAME) + ranks.obstacles()
    obstacles += _tokens_of_the_file_alone(description, ranks)
    try:
        as_tiktoken_reads_it = from_tiktoken(ranks.pattern)
        check_pattern(as_tiktoken_reads_it)
        if cutting_patterns(description) == (ranks.pattern,) != (as_tiktoken_reads_it,):
            obstacles.append(
                "tiktoken has the tokenizer's pattern letter for letter, and reads it otherwise, "
                f"as {as_tiktoken_reads_it!r:.200}. Export this tokenizer again."
            )
    except InputError as error:
        obstacles.append(str(error))
    return obstacles


def _tokens_of_the_file_alone(description: Description, ranks: Ranks) -> list[str]:
    names = token_names(description)
    for id_, token in sorted(ranks.token_names().items()):
        if names.get(id_) != token:
            ours = repr(names[id_]) if id_ in names else "none"
            return [
                f"tiktoken has the token {token!r} at the id {id_}, and the tokenizer {ours}. "
                "Export this tokenizer again."
            ]
    return []
