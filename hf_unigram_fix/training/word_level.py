"""The WordLevel kind of model: the most frequent words, as the stock trainer chooses them."""

from collections import Counter

from ..corpus.tally import Tally
from ..errors import warn
from ..hf.description import Description
from ..hf.models import numbered
from ..hf.references import with_model
from .kind import CountedCorpus, Learned, check_room
from .layout import with_old_places
from .plan import Plan


def learn(plan: Plan, counts: CountedCorpus) -> Learned:
    settings = plan.settings
    reserved = plan.layout.reserved
    room = settings.vocab_size - len(reserved)
    if settings.is_drop_in:
        words = _frequent_words(counts.words, room, settings.min_frequency)
        return Learned(layout=plan.layout, pieces=words)

    check_room(settings.vocab_size, len(reserved), characters=0)
    frequent = _frequent_words(counts.words, settings.vocab_size, settings.min_frequency)
    taken = set(reserved)
    words = [word for word in frequent if word not in taken]
    return Learned(layout=plan.layout, pieces=words[:room])


def describe(plan: Plan, learned: Learned) -> Description:
    untrained = plan.base.description
    tokens = learned.layout.tokens_around(learned.pieces)
    if not plan.settings.is_drop_in:
        vocab = numbered(with_old_places(tokens, untrained))
        return learned.layout.around_stock_model(untrained, untrained["model"] | {"vocab": vocab})

    tokens = tokens[: plan.settings.vocab_size]
    repeated = [token for token, count in Counter(tokens).items() if count > 1]
    if repeated:
        warn(
            f"The special token {repeated[0]!r} is also a word of the corpus, or is listed twice. "
            "As with the stock trainer, it gets the later id, and its first id has no token. To "
            "keep that id, list it once and take it out of the corpus."
        )
    model = untrained["model"] | {"vocab": numbered(tokens)}
    return with_model(untrained, model, learned.layout.added)


def _frequent_words(words: Tally, most: int, min_frequency: int) -> list[str]:
    """Up to `most` words, the most frequent first, and equals in the order of their code points."""
    ranking = words.ranking()[: max(most, 0)]
    is_frequent = words.weighted[ranking] >= min_frequency
    return words.subset(ranking[is_frequent]).words.strings()
