"""Normalizer steps that find the longest matches of a charsmap, and steps for a text's edges.

SentencePiece replaces the longest *key* of its charsmap that matches, from left to right. The
`Precompiled` step goes grapheme by grapheme instead. So a standard normalizer finds the matches
itself, with *marks* that it writes into the text and removes at the end. They have nothing to do
with the space mark, "▁".

- A *soft* mark stands between characters, so that `Precompiled` sees them one at a time.
- A *hard* mark takes the place of a soft one where a match ends.

`charsmap_steps.py` and `normalizer_steps.py` in `interop/sentencepiece/` put these steps together.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .description import SPACE_MARK, Step, replace
from .regexes import ANY, escape, longest_of, one_of

# Marks are made of Unicode noncharacters of four bytes, because `Precompiled` looks up a grapheme
# as a whole only if it has fewer than six. Each mark has two characters, so that it can be told
# from an ESCAPE in the text itself.
ESCAPE = "\U0001fffe"
SOFT = ESCAPE + "\U0001ffff"
HARD = ESCAPE + "\U0002fffe"
QUOTED = ESCAPE + "\U0002ffff"  # Stands for an ESCAPE of the text while the marks are in it.

# How the pattern of `harden_outside_matches` begins, by which that step is known in a saved file.
ENDS_OF_MATCHES = f"{SOFT}(?!"

LEADING_SPACES = replace(r"\A +", "", "Regex")  # Removes the spaces at the start of a text.
SQUEEZE_SPACES = replace(" {2,}", " ", "Regex")  # Makes one space of each run.


def trailing_spaces(space: str = SPACE_MARK, content: str = "") -> Step:
    """A step that replaces the run of `space` at the end of a text with `content`."""
    space_pattern = escape(space)
    return replace(f"(?<!{space_pattern}){space_pattern}+\\z", content, "Regex")


def followers_in(keys: Iterable[str]) -> set[str]:
    """The characters that stand after the first in some key.

    >>> sorted(followers_in(["abc", "d"]))
    ['b', 'c']
    """
    return set("".join(key[1:] for key in keys))


def harden_after_matches(keys: Sequence[str], protected: Sequence[str]) -> Step:
    """A step that makes the soft mark after each longest match a hard one, from left to right.

    `keys` are the keys of two or more characters. `protected` are the user-defined pieces, which
    match before any key. Where neither matches, the match is a single character.
    """
    branches = []
    if protected:
        branches.append(longest_of(protected, between=f"(?:{SOFT})?"))
    if keys:
        branches.append(f"(?={ANY}{SOFT}){longest_of(keys, between=SOFT)}")
    branches.append(ANY)
    # `\K` leaves what stands before it out of the replacement.
    return replace(f"(?:{'|'.join(branches)})\\K{SOFT}", HARD, "Regex")


def harden_outside_matches(keys: Sequence[str]) -> Step | None:
    """A step like `harden_after_matches` that does without `\\K`, which JavaScript lacks.

    Returns None if one key can begin inside another. Otherwise no match hides a later one, so a
    soft mark is inside a match exactly if the text around it spells a key: a *head* of the key
    before the mark, and the *tail* that completes it after the mark. All other marks become hard.
    """
    followers = followers_in(keys)
    if any(key[0] in followers for key in keys):
        return None

    tails_by_head = defaultdict(set)
    for key in keys:
        for cut in range(1, len(key)):
            tails_by_head[key[:cut]].add(key[cut:])

    # Heads with the same tails go in one branch, if they also have the same length. A look-behind
    # needs a fixed length.
    head_groups = defaultdict(list)
    for head, tails in tails_by_head.items():
        head_groups[_shortest_tails(tails), len(head)].append(head)

    branches = []
    for (shortest_tails, _), heads in sorted(head_groups.items()):
        tail_follows = f"(?={longest_of(shortest_tails, between=SOFT)})"
        head_precedes = f"(?<={longest_of(heads, between=SOFT)}{SOFT})"
        branches.append(tail_follows + head_precedes)
    inside_a_match = f"(?={one_of(followers)})(?:{'|'.join(branches)})"
    return replace(f"{ENDS_OF_MATCHES}{inside_a_match})", HARD, "Regex")


def _shortest_tails(tails: set[str]) -> tuple[str, ...]:
    """The tails that begin with no shorter one, sorted. The others add nothing to a look-ahead.

    >>> _shortest_tails({"b", "bc", "cd"})
    ('b', 'cd')
    """
    shortest = []
    for tail in sorted(tails):
        prefixes = (tail[:cut] for cut in range(1, len(tail)))
        if tails.isdisjoint(prefixes):
            shortest.append(tail)
    return tuple(shortest)


def collapse_charsmap_steps(normalizers: list[Step]) -> list[Step]:
    """The steps, with `Precompiled` alone in place of all that make it take longest matches."""
    quote = replace(ESCAPE, QUOTED)
    unquote = replace(QUOTED, ESCAPE)
    if quote not in normalizers or unquote not in normalizers:
        return normalizers
    start = normalizers.index(quote)
    stop = normalizers.index(unquote) + 1
    precompiled = [step for step in normalizers[start:stop] if step["type"] == "Precompiled"]
    if not precompiled:
        return normalizers
    return [*normalizers[:start], *precompiled, *normalizers[stop:]]
