"""The marks with which a standard normalizer finds the longest matches of a model's rules,
and its steps for the edges of a text. `bridge/normalizer.py` puts them together.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .description import SPACE_MARK, Step, replace
from .patterns import ANY, escape, longest_of, one_of

# Noncharacters of four bytes: `Precompiled` looks up a grapheme as a whole only under six. Marks
# have two characters, so that the text's own ESCAPE can be told from them.
ESCAPE = "\U0001fffe"
SOFT, HARD, QUOTED = (ESCAPE + second for second in "\U0001ffff\U0002fffe\U0002ffff")
ENDS_OF_MATCHES = f"{SOFT}(?!"
LEADING_SPACES = replace(r"\A +", "", "Regex")


def trailing_marks(space: str = SPACE_MARK, content: str = "") -> Step:
    return replace(f"(?<!{escape(space)}){escape(space)}+\\z", content, "Regex")


def followers_in(keys: Iterable[str]) -> set[str]:
    """The characters that stand after the first in some key."""
    return set("".join(key[1:] for key in keys))


def harden_after_matches(keys: Sequence[str], protected: Sequence[str]) -> Step:
    """Make the soft mark after each longest match a hard one, going from left to right."""
    matches = [longest_of(protected, f"(?:{SOFT})?")] if protected else []
    matches += [f"(?={ANY}{SOFT}){longest_of(keys, SOFT)}"] if keys else []
    return replace(f"(?:{'|'.join([*matches, ANY])})\\K{SOFT}", HARD, "Regex")


def harden_outside_matches(keys: Sequence[str]) -> Step | None:
    """The same without `\\K`, which JavaScript lacks. None if one key can begin inside another.

    Otherwise no match hides a later one, so a mark is inside a match exactly if the text around
    it spells a key.
    """
    followers = followers_in(keys)
    if any(key[0] in followers for key in keys):
        return None
    tails_of, heads_of = defaultdict(set), defaultdict(list)
    for key in keys:
        for cut in range(1, len(key)):
            tails_of[key[:cut]].add(key[cut:])
    for head, tails in tails_of.items():
        # A tail says nothing new if a shorter one begins it.
        needed = (t for t in tails if not any(t[:cut] in tails for cut in range(1, len(t))))
        heads_of[tuple(sorted(needed)), len(head)].append(head)
    inside = (
        f"(?={longest_of(tails, SOFT)})(?<={longest_of(heads, SOFT)}{SOFT})"
        for (tails, _), heads in sorted(heads_of.items())
    )
    pattern = f"(?={one_of(followers)})(?:{'|'.join(inside)})"
    return replace(f"{ENDS_OF_MATCHES}{pattern})", HARD, "Regex")


def without_marks(normalizers: list[Step]) -> list[Step]:
    """The steps, with `Precompiled` alone in place of all that make it take longest matches."""
    first, last = replace(ESCAPE, QUOTED), replace(QUOTED, ESCAPE)
    if first not in normalizers or last not in normalizers:
        return normalizers
    start, stop = normalizers.index(first), normalizers.index(last) + 1
    rules = [step for step in normalizers[start:stop] if step["type"] == "Precompiled"]
    return [*normalizers[:start], *rules, *normalizers[stop:]] if rules else normalizers
