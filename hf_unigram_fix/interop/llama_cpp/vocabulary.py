"""The tokenizer of a GGUF file, as plain data."""

import re
from dataclasses import dataclass, field

from ...hf.description import SPACE_MARK
from ...hf.models import numbered
from ...spm.model import PieceType

NAME = "llama.cpp"

# llama.cpp's types of vocabulary. Each has an algorithm of its own.
BYTE_BPE = "gpt2"  # BPE over bytes, with a merge list and a built-in pattern.
SCORED_BPE = "llama"  # SentencePiece's BPE, with byte fallback and no normalizer.
UNIGRAM = "t5"  # SentencePiece's Unigram, with a charsmap and without byte fallback.
BYTE_UNIGRAM = "plamo2"  # Unigram with byte fallback. Its pieces have spaces in place of "▁".
TYPES = (BYTE_BPE, SCORED_BPE, UNIGRAM, BYTE_UNIGRAM)

ROLES = ("bos", "eos", "unk", "sep", "pad", "mask")  # Those that transformers knows too.

# llama.cpp knows these by name, and may match them as special tokens whatever their type.
ALWAYS_SPECIAL = frozenset(
    """
    </s> <EOT> <MID> <PAD> <PRE> <REPO> <SUF> <end_of_turn> <end_of_utterance> <eos>
    <fim-middle> <fim-pad> <fim-prefix> <fim-repo> <fim-suffix> <fim_middle> <fim_pad>
    <fim_prefix> <fim_suffix> <reponame> <turn|> <|calls|> <|call|> <|channel|>
    <|code_middle|> <|code_prefix|> <|code_suffix|> <|constrain|> <|end_of_text|>
    <|endoftext|> <|end|> <|eom_id|> <|eot_id|> <|file_sep|> <|fim_middle|> <|fim_pad|>
    <|fim_prefix|> <|fim_repo|> <|fim_suffix|> <|flush|> <|im_end|> <|message|>
    <|middle|> <|prefix|> <|repo_name|> <|return|> <|start|> <|suffix|> <|tool_response>
    <｜end▁of▁sentence｜> <｜fim▁begin｜> <｜fim▁end｜> <｜fim▁hole｜> [EOS] [EOT] [PAD] _<EOT>
    ▁<MID> ▁<PRE> ▁<SUF>
    """.split()  # noqa: SIM905
)
_SPECIAL_TYPES = (PieceType.CONTROL, PieceType.USER_DEFINED, PieceType.UNKNOWN)


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """GGUF numbers the types of tokens as SentencePiece does. The lists are indexed by id."""

    type: str  # One of TYPES.
    tokens: list[str]
    token_types: list[int]
    scores: list[float] = field(default_factory=list)  # All types but BYTE_BPE have them.
    merges: list[tuple[str, str]] = field(default_factory=list)  # Only BYTE_BPE has these two.
    pattern_name: str = "default"
    add_space_prefix: bool = False  # It holds after each special token too.
    remove_extra_whitespaces: bool = False  # Only UNIGRAM follows these two.
    charsmap: bytes = b""
    role_ids: dict[str, int] = field(default_factory=dict)  # Such as "bos" and "eot".
    add_bos: bool = False
    add_eos: bool = False
    chat_templates: dict[str, str] = field(default_factory=dict)  # The usual one is "default".
    model_name: str = ""  # llama.cpp changes its ways for some names.
    has_weights: bool = False  # Whether it is a part of a whole model.

    def ids(self) -> dict[str, int]:
        return numbered(self.tokens)

    def special_ids(self) -> dict[str, int]:
        """The tokens that llama.cpp takes out of a text before it encodes the rest."""
        return {
            token: id_
            for id_, token in enumerate(self.tokens)
            if self.token_types[id_] in _SPECIAL_TYPES or token in ALWAYS_SPECIAL
        }

    def ids_that_strip(self) -> set[int]:
        """The special tokens that take the whitespace after them along. Only Phi-3 has some."""
        if not re.search("phi-?3", self.model_name.lower()):
            return set()
        specials = self.special_ids()
        return {specials[token] for token in specials.keys() - {"<unk>", "<s>", "<|endoftext|>"}}

    def ids_around_text(self) -> tuple[list[int], list[int]]:
        """The ids that llama.cpp puts before a text, and those after it."""
        if self.type == BYTE_UNIGRAM:
            return [], []  # It ignores both flags for this type.
        before = [self.role_ids.get("bos", -1)] if self.add_bos else []
        after = [self.role_ids.get("eos", -1)] if self.add_eos else []
        return before, after


def is_same_token(token: str, other: str) -> bool:
    """A GGUF file may spell a token with spaces, where the tokenizer has "▁"."""
    return token.replace(SPACE_MARK, " ") == other.replace(SPACE_MARK, " ")


def padding_token(id_: int) -> str:
    """The usual name for an id that has no token."""
    return f"[PAD{id_}]"


def is_padding(token: str, token_type: int) -> bool:
    """Whether an id only fills up the embeddings. Converters have given such ids several types."""
    has_usual_name = re.fullmatch(r"\[PAD\d+\]", token) is not None
    return token_type == PieceType.UNUSED or (has_usual_name and token_type != PieceType.NORMAL)
