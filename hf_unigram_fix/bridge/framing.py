"""The tokens that go around a text: as the caller says, or else as the folder does."""

from collections.abc import Mapping

from ..errors import InputError
from ..hf.description import Step, around, template_item, template_processor, token_ids
from ..hf.folder import Folder
from ..hf.references import frame_tokens, referenced_tokens, with_model
from .published import Published

# What the classes of transformers add, for a folder without a `tokenizer.json` that says so. A
# role stands for its token, "|" parts the frames of one text and of two, and ":1" is a type id.
_FRAMES = {
    ("t5", "mt5", "umt5", "longt5", "siglip"): "A eos | A eos B eos",
    ("marian", "pegasus"): "A eos | A B eos",
    ("xlmroberta", "camembert", "barthez"): "bos A eos | bos A eos eos B eos",
    ("albert", "bigbird", "debertav2", "fnet", "rembert"): "cls A sep | cls A sep B:1 sep:1",
    ("xlnet",): "A sep cls:2 | A sep B:1 sep:1 cls:2",
}


def _of_family(family: str, roles: Mapping[str, str], ids: Mapping[str, int]) -> Step | None:
    frames = next((frame for families, frame in _FRAMES.items() if family in families), "")
    tokens = {
        name: roles.get(f"{name}_token", "")
        for name in ("bos", "eos", "cls", "sep")
        if name in frames
    }
    if not frames or not all(tokens.values()):
        return None

    def item(word: str) -> Step:
        name, _, type_id = word.partition(":")
        kind = "SpecialToken" if name in tokens else "Sequence"
        return template_item(kind, tokens.get(name, name), int(type_id or 0))

    single, pair = (list(map(item, frame.split())) for frame in frames.split("|"))
    return template_processor(single, pair, {token: ids[token] for token in tokens.values()})


def framed(
    folder: Folder, published: Published, add_bos: bool | None, add_eos: bool | None
) -> Step:
    """The post-processor. The folder's own stays whole, unless a flag contradicts it."""
    description, roles = folder.description, folder.roles()
    ids = token_ids(description)
    own = published.post_processor or _of_family(published.family, roles, ids)
    with_own = description | {"post_processor": own}
    if strangers := [token for token in referenced_tokens(with_own) if token not in ids]:
        raise InputError(
            f"The post-processor of {published.source.name} adds {strangers[0]!r}, which is no "
            "token of it. Mend the folder, or name the model's file."
        )
    if add_eos and "eos_token" not in roles:
        raise InputError("The model has no end-of-sentence piece. Convert it without add_eos.")
    sides = []
    for role, asked, present in zip(
        ("bos_token", "eos_token"), (add_bos, add_eos), frame_tokens(with_own), strict=True
    ):
        usual = bool(present) if own else role == "bos_token"
        wishes = (asked, published.config.get(f"add_{role}"), usual)
        tokens = present or ([roles[role]] if role in roles else [])
        sides.append(tokens if next(wish for wish in wishes if wish is not None) else [])
    if own and tuple(sides) == frame_tokens(with_own):
        added = description["added_tokens"]
        return dict(with_model(with_own, description["model"], added)["post_processor"])
    return around(sides[0], sides[1], ids)
