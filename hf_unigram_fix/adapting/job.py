"""What a kind of model is told when it is to be resized, and what it answers."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple
from unicodedata import category

from ..conventions import BYTE_PIECES
from ..corpus.tally import Tally
from ..errors import InputError
from ..hf.affixes import Affixes
from ..hf.description import Description, token_ids, token_names
from ..hf.models import (
    BPE,
    UNIGRAM,
    WORD_PIECE,
    ModelJson,
    has_affixes,
    is_bpe,
    is_unigram,
    unknown_token,
    with_ids_in_order,
)
from ..hf.references import referenced_tokens, with_model
from ..kernels.arrays import code_points
from ..settings import ModelKind
from ..training.plan import Plan

# Without byte fallback, each use of a character that is no piece is lost. That counts as so many
# tokens.
COST_OF_A_LOST_CHARACTER = 2
_MOST_LETTERS_PER_CHARACTER = 4
_ENDS_THE_TEXT_IDS = "<|notimestamps|>"


@dataclass(frozen=True, kw_only=True)
class ResizeJob:
    plan: Plan  # It has the old tokenizer, the new size, and the rules for the new pieces.
    tokens: list[str]  # The old token of each id, with the added tokens.
    keep: str  # The characters that the user wants to keep, as they are typed.
    kept_encodings: list[list[str]]  # The old tokens of each text that must be encoded as before.
    words: Tally  # With the reserved tokens cut out.

    @property
    def description(self) -> Description:
        """The old tokenizer."""
        return self.plan.base.description

    @cached_property
    def reserved(self) -> set[str]:
        """Special tokens, byte pieces and user symbols, which always stay."""
        return set(self.plan.layout.reserved)

    @property
    def growth(self) -> int:
        """How many tokens are to be added. It is negative for shrinking."""
        return self.plan.settings.vocab_size - len(self.tokens)

    @property
    def model(self) -> ModelJson:
        model: ModelJson = self.description["model"]
        return model

    @cached_property
    def characters(self) -> set[str]:
        """The letters of the corpus's words."""
        words = self.words.words
        return set(words.data[: words.offsets[-1]].tobytes().decode())

    @property
    def needed_pieces(self) -> set[str]:
        """The pieces that stay even if the corpus lacks them.

        Without the alphabet and the space, text outside the corpus would not decode to itself.
        """
        characters = {*self.plan.spelling.alphabet, self.plan.spelling.to_piece(" "), *self.keep}
        return characters.union(*self.kept_encodings)

    def suits_spare_place(self, piece: str) -> bool:
        """Whether a piece that the corpus never uses is of a script that the user has asked for.

        A single ASCII character suits any script.
        """
        if not self.plan.rules.only_scripts or len(piece.encode()) == 1:
            return True
        text = self.plan.spelling.to_text(piece)
        return text is not None and bool(self.plan.rules.admits(code_points(text.strip(" "))).all())

    @property
    def forbidden_pieces(self) -> set[str]:
        """The letters that must not become a piece, because that could recut a kept text."""
        longest = _MOST_LETTERS_PER_CHARACTER * self.plan.settings.max_piece_length
        affixes = Affixes.of(self.model)
        forbidden: set[str] = set()
        for tokens in self.kept_encodings:
            letters = "".join(map(affixes.removed_from, tokens))
            for start in range(len(letters)):
                stops = range(start + 2, min(start + longest, len(letters)) + 1)
                forbidden.update(letters[start:stop] for stop in stops)
        return forbidden

    @property
    def characters_kept_as_bytes(self) -> set[str]:
        """The characters that a kept text has as byte pieces, as Llama 2 has the line end.

        Letters and marks are not among them, because growing is there to teach those.
        """
        byte_of_piece = {piece: byte for byte, piece in enumerate(BYTE_PIECES)}
        tokens = chain.from_iterable(self.kept_encodings)
        data = bytes(byte_of_piece[token] for token in tokens if token in byte_of_piece)
        characters = set(data.decode(errors="ignore"))
        return {character for character in characters if category(character)[0] not in "LM"}


class ResizedModel(NamedTuple):
    description: Description  # The new tokenizer.
    kept_ids: list[int]  # The old ids of the tokens that stay. They get the first new ids.


def cannot_shrink(vocab_size: int, least: int) -> InputError:
    return InputError(
        f"vocab_size={vocab_size} is too small. The smallest size that fits is {least}, for the "
        "special tokens, the bytes, the characters of the corpus and of --keep, and the tokens of "
        "the chat template and of --keep-token."
    )


def kind_of(model: ModelJson) -> ModelKind:
    """The kind of a model whose pieces can be changed. Any other is refused."""
    if model["type"] not in (UNIGRAM, BPE, WORD_PIECE):
        raise InputError(
            f"resize takes a Unigram, BPE or WordPiece tokenizer, and this one has {model['type']}."
        )
    if is_bpe(model) and has_affixes(model):
        raise InputError(
            "resize takes no BPE model that marks the parts of words (continuing_subword_prefix, "
            "end_of_word_suffix). Use one without."
        )
    return ModelKind.of(model)


def tokens_by_id(description: Description) -> list[str]:
    token_at = token_names(description)
    skips_an_id = sorted(token_at) != list(range(len(token_at)))
    may_repeat_pieces = is_unigram(description["model"])
    is_one_to_one = len(token_ids(description)) == len(token_at)
    if skips_an_id or not (is_one_to_one or may_repeat_pieces):
        raise InputError("The tokenizer skips an id, or gives one twice. Mend its vocabulary.")
    return [token_at[id_] for id_ in range(len(token_at))]


def reserved_tokens(description: Description) -> set[str]:
    """The tokens that were not learned, and so are not for a corpus to judge."""
    model = description["model"]
    reserved = {token["content"] for token in description["added_tokens"]}
    reserved.update(referenced_tokens(description))
    reserved.add(unknown_token(model) or "")
    if model.get("byte_fallback"):
        reserved.update(BYTE_PIECES)
    return reserved


def with_final_ids(resized: ResizedModel, old: Description) -> tuple[Description, dict[int, int]]:
    """The final tokenizer, and the new id of each old token that stays, by its old id.

    Growing appends the new pieces, so that every old token keeps its id. But Whisper takes each id
    after `<|notimestamps|>` for a time, and only the ids before its end token for text. So there
    the added tokens stay last.
    """
    description, kept_ids = resized
    added = {token["content"] for token in old["added_tokens"]}
    if _ENDS_THE_TEXT_IDS not in added:
        return description, {old_id: new_id for new_id, old_id in enumerate(kept_ids)}

    token_at = token_names(description)
    first_new = len(kept_ids)
    first_of_last = first_new
    while first_of_last > 0 and token_at[first_of_last - 1] in added:
        first_of_last -= 1
    order = [
        *range(first_of_last),
        *range(first_new, len(token_at)),
        *range(first_of_last, first_new),
    ]

    model = with_ids_in_order(description["model"], order)
    old_to_new = {kept_ids[id_]: new_id for new_id, id_ in enumerate(order) if id_ < first_new}
    return with_model(description, model, description["added_tokens"]), old_to_new
