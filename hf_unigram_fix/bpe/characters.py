"""Which characters a BPE vocabulary has, in SentencePiece's order.

They are chosen by their coverage of the text, or by their *gain*: the number of tokens that a
character saves in the corpus, compared with writing it as bytes.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice

import numpy as np

from .training import Merge


def choose_by_coverage(
    counts: Mapping[str, int], coverage: float, required: Collection[str]
) -> list[str]:
    """The required characters, and the most frequent others up to the share `coverage` of the text.

    >>> choose_by_coverage({"a": 1, "b": 8, "c": 1}, 0.9, ["z"])
    ['b', 'a', 'z']
    """

    def frequent_first(character: str) -> tuple[int, str]:
        return -counts.get(character, 0), character

    def required_first(character: str) -> tuple[bool, tuple[int, str]]:
        return character not in required, frequent_first(character)

    characters = sorted({*counts, *required}, key=required_first)
    if coverage < 1:
        sums = np.cumsum([0.0, *(counts.get(character, 0) for character in characters)])
        # A character is needed if those before it fall short. SentencePiece compares in float32.
        share_before = (sums[:-1] / sums[-1]).astype(np.float32)
        needed = int(np.count_nonzero(share_before < np.float32(coverage)))
        characters = characters[: max(needed, len(required))]
    return sorted(characters, key=frequent_first)


def character_gains(counts: Mapping[str, int]) -> dict[str, int]:
    """The gain of each character, the best first.

    >>> character_gains({"a": 9, "é": 3, "語": 2})
    {'語': 4, 'é': 3, 'a': 0}
    """
    gains = {}
    for character, count in counts.items():
        saved_per_use = len(character.encode()) - 1
        gains[character] = count * saved_per_use
    ranked = sorted(gains, key=lambda character: (-gains[character], -counts[character], character))
    return {character: gains[character] for character in ranked}


def choose_by_gain(
    merges: Sequence[Merge], gains: Mapping[str, int], room: int
) -> tuple[int, list[str]]:
    """How many of `merges`, and which characters, save the most tokens with `room` pieces in all.

    `gains` has the gain of each optional character, the best first. A merge needs its characters,
    and the room that is left goes to the best of the other characters.

    >>> merges = [Merge("a", "b", 9, "ab"), Merge("ab", "c", 2, "abc")]
    >>> choose_by_gain(merges, {"語": 4, "a": 0, "b": 0, "c": 0}, 5)
    (1, ['a', 'b', '語'])
    """
    merge_count = _best_merge_count(merges, gains, room)
    needed = set[str]()
    for merge in merges[:merge_count]:
        needed.update(part for part in (merge.left, merge.right) if part in gains)

    fillers = (character for character in gains if gains[character] and character not in needed)
    room_left = room - merge_count - len(needed)
    return merge_count, [*sorted(needed), *islice(fillers, room_left)]


def _best_merge_count(merges: Sequence[Merge], gains: Mapping[str, int], room: int) -> int:
    """The number of merges that saves the most tokens, and among equals the highest number.

    It starts with only *fillers*, the characters that no merge needs. Each further merge, with the
    characters that it needs, pushes out the worst fillers.
    """
    gainful = [character for character in gains if gains[character]]
    fillers = {character: gains[character] for character in gainful[:room]}  # The worst is last.
    needed = set[str]()
    saved = sum(fillers.values())
    most_saved = saved
    best_count = 0

    for merge_count, merge in enumerate(merges, 1):
        saved += merge.uses
        for part in (merge.left, merge.right):
            if part not in gains or part in needed:
                continue
            needed.add(part)
            if part in fillers:
                del fillers[part]  # Its gain is counted already.
            else:
                saved += gains[part]

        room_for_fillers = room - merge_count - len(needed)
        if room_for_fillers < 0:
            break
        while len(fillers) > room_for_fillers:
            _, gain = fillers.popitem()
            saved -= gain
        if saved >= most_saved:
            most_saved = saved
            best_count = merge_count
    return best_count
