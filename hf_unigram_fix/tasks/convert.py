"""From a SentencePiece model to the first form of tokenizer that is exact."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Unpack

from tokenizers import Tokenizer

from ..bridge.adapter import NO_CUSTOM_STEPS, adapter_form, build_any
from ..bridge.framing import framed
from ..bridge.numbering import obstacle_of, renumbered
from ..bridge.published import Published, open_published
from ..bridge.standard import FLOAT32_TIES, standard_form
from ..errors import InputError, check_keywords
from ..files import PathLike, check_output
from ..hf.compat import TAKES_CUSTOM_STEPS, Encode, batch_encoder
from ..hf.config import recorded
from ..hf.description import Description, numbered, token_names
from ..hf.folder import Folder
from ..hf.location import IDS, Hub, HubKeywords, Location
from ..spm.encoder import Encoder
from ..spm.model import Kind, Model
from ..spm.probes import probes
from ..spm.schema import ModelProto
from .shared.audit import Audit, audit, real_sentencepiece
from .shared.source_check import compared_with_source

_QUICK_PROBES, _PROBES = 300, 5000


@dataclass(frozen=True)
class Conversion:
    """What `convert` wrote, and on what evidence."""

    form: str  # "merges", "merges and a Split", "unigram" or "adapter".
    exact: bool
    proof: str | None  # What holds on all strings. It covers the merge stage only.
    obstacles: list[str]  # Why no standard file is exact.
    counter_example: str | None  # A shortest normalized text that the merge list gets wrong.
    audit: Audit  # The test against sentencepiece, which covers the other stages too.
    notes: list[str]


@dataclass(frozen=True)
class Converting:
    add_bos: bool | None = None  # None follows the folder.
    add_eos: bool | None = None
    standard: bool = False
    ids: str = IDS[0]


def _audit(description: Description, expected: Encode, texts: list[str]) -> Audit:
    actual = batch_encoder(build_any(description), split_specials=True)
    name = token_names(description).__getitem__
    return audit(expected, actual, [("probes", texts)], (name, name))


def _numbered_as(published: Published, description: Description) -> Description:
    ids = published.folder_ids
    description = renumbered(description, published.model, ids) if ids else description
    return description | {
        "added_tokens": numbered(description["added_tokens"], description["model"])
    }


def sentencepiece_of(published: Published) -> Encode:
    """The real library, on the model as the folder changes it."""
    proto = ModelProto.FromString(published.path.read_bytes())
    proto.normalizer_spec.add_dummy_prefix = published.model.add_dummy_prefix
    for entry, piece, kind in zip(
        proto.pieces, published.model.pieces, published.model.kinds, strict=True
    ):
        if kind == Kind.CONTROL:
            entry.piece, entry.type = piece.encode(), kind
    return real_sentencepiece(proto.SerializeToString(), published.folder_ids)


def _under(ids: dict[str, int], model: Model, encode: Encode) -> Encode:
    return lambda texts: [[ids[model.pieces[id_]] for id_ in some] for some in encode(texts)]


def _choose(published: Published, standard: bool) -> tuple[Description, Conversion]:
    model, ids = published.model, published.folder_ids
    checked, plan, obstacles = Audit(), None, [FLOAT32_TIES]
    if standard or model.is_bpe:
        ours = Encoder(model)
        form = standard_form(ours, published.prefix_once and model.add_dummy_prefix)
        description = _numbered_as(published, form.description)
        plan, obstacles = form.plan, form.obstacles
        if ids and (obstacle := obstacle_of(model, ids, published.added)):
            obstacles = [*obstacles, obstacle]
        if not obstacles:
            # The stages around the merges are not proved, and rest on how the library behaves.
            expected = _under(ids, model, ours.encode_batch) if ids else ours.encode_batch
            checked = _audit(description, expected, probes(model, _QUICK_PROBES))
            obstacles = [
                f"a standard file gets {case.text!r} wrong" for case in checked.examples[:1]
            ]
    name, proof = "unigram", None
    if obstacles and not standard:
        if not TAKES_CUSTOM_STEPS:
            raise InputError(
                f"No standard file is exact for this model: {obstacles[0]}. {NO_CUSTOM_STEPS}."
            )
        adapter = adapter_form(model, published.prefix_once, ids is not None)
        name, description = "adapter", _numbered_as(published, adapter)
    elif plan:
        name = "merges and a Split" if plan.greedy else "merges"
        if not plan.obstacle:
            proof = f"{len(plan.merges):,} merges"
            proof += f" and a regex of {len(plan.greedy):,} pieces" if plan.greedy else ""
            proof += f" give SentencePiece's result on all strings ({plan.tied:,} had tied scores)"
    example = plan.counter_example if plan else None
    exact = name == "adapter" or not obstacles
    return description, Conversion(name, exact, proof, obstacles, example, checked, [])


def _folder(published: Published, description: Description, options: Converting) -> Folder:
    tokens = {token["content"]: token for token in description["added_tokens"] + published.added}
    description = description | {"added_tokens": numbered(tokens.values(), description["model"])}
    config: dict[str, Any] = {
        f"{role}_token": piece for role, piece in published.model.roles.items()
    }
    config |= (
        recorded(published.model.piece_rules or {})
        | published.config
        | ({"legacy": False} if published.prefix_once else {})
    )
    frame = framed(Folder(description, config), published, options.add_bos, options.add_eos)
    sources = (published.path, *published.source.found)
    return Folder(description | {"post_processor": frame}, config, sources)


def converted_folder(source: Location, options: Converting) -> Folder:
    published = open_published(source, options.ids)
    description, result = _choose(published, options.standard)
    inexact = [] if result.exact else [f"This standard file is not exact: {result.obstacles[0]}."]
    for note in published.notes + inexact:
        warnings.warn(note, stacklevel=3)
    return _folder(published, description, options)


def from_sentencepiece(
    path: PathLike,
    *,
    add_bos: bool | None = None,
    add_eos: bool | None = None,
    standard: bool = False,
    ids: str = Converting.ids,
    **hub: Unpack[HubKeywords],
) -> Tokenizer:
    """A tokenizer that gives the ids of a SentencePiece model: a standard one if that can be exact,
    and otherwise one that runs this package's encoder.

    Args:
        path: A `.model` file, a folder or a Hub name.
        add_bos: Begin each text with `<s>`. By default as the folder says, and yes for a bare file.
        add_eos: End each text with `</s>`. By default as the folder says, and no for a bare file.
        standard: Always give a standard tokenizer, with a warning if it is not exact.
        ids: "folder" gives the model's pieces the ids of the folder's vocabulary, as XLM-R needs.
        hub: `revision`, `subfolder` and `token`, as in transformers.
    """
    check_keywords("from_sentencepiece", hub, HubKeywords)
    options = Converting(add_bos, add_eos, standard, ids)
    return build_any(converted_folder(Location(path, Hub(**hub)), options).description)


def convert(
    model: PathLike,
    output: PathLike,
    *,
    add_bos: bool | None = None,
    add_eos: bool | None = None,
    standard: bool = False,
    ids: str = Converting.ids,
    **hub: Unpack[HubKeywords],
) -> Conversion:
    """Write what `from_sentencepiece` gives to the folder `output`, once it has passed a test
    against the real sentencepiece. Its notes say how it differs from the source."""
    check_keywords("convert", hub, HubKeywords)
    check_output(output, folder=True)
    published = open_published(Location(model, Hub(**hub)), ids)
    description, result = _choose(published, standard)
    folder = _folder(published, description, Converting(add_bos, add_eos, standard, ids))
    texts = probes(published.model, _PROBES)
    if result.counter_example:
        texts.append(result.counter_example.replace("▁", " "))
    checked = _audit(description, sentencepiece_of(published), texts)
    if checked.differing and not standard:
        raise InputError(
            f"The converted {model} differs from sentencepiece on {checked.examples[0].text!r}, so "
            "nothing was written. Please report this. --standard writes the nearest standard file."
        )
    follows = add_bos is None and add_eos is None
    notes = published.notes + compared_with_source(folder, published, with_frame=follows)
    folder.save(output)
    exact = result.exact and not checked.differing
    return replace(result, exact=exact, audit=checked, notes=notes)
