"""From a SentencePiece model to the first form of tokenizer that is exact."""

import warnings
from dataclasses import dataclass, replace

from tokenizers import Tokenizer

from ..bridge.adapter import NO_CUSTOM_STEPS, adapter_form, build_any
from ..bridge.published import Published, open_published
from ..bridge.standard import FLOAT32_TIES, standard_form
from ..errors import InputError
from ..files import PathLike, check_output
from ..hf.compat import V1, Encode, batch_encoder
from ..hf.description import Description, numbered
from ..hf.folder import Folder
from ..spm.encoder import Encoder
from ..spm.model import Model
from ..spm.probes import probes
from .audit import Audit, audit, real_sentencepiece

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


def _audit(model: Model, description: Description, expected: Encode, texts: list[str]) -> Audit:
    actual = batch_encoder(build_any(description), split_specials=True)
    name = model.pieces.__getitem__
    return audit(expected, actual, [("probes", texts)], (name, name))


def _choose(
    model: Model, add_bos: bool, add_eos: bool, standard: bool
) -> tuple[Description, Conversion]:
    if add_eos and "eos" not in model.roles:
        raise InputError("The model has no end-of-sentence piece. Convert it without add_eos.")
    checked, plan, obstacles = Audit(), None, [FLOAT32_TIES]
    if standard or model.algorithm == "bpe":
        ours = Encoder(model)
        form = standard_form(ours, add_bos, add_eos)
        description, plan, obstacles = form.description, form.plan, form.obstacles
        if not obstacles:
            # The stages around the merges are not proved, and rest on how the library behaves.
            checked = _audit(model, description, ours.encode_batch, probes(model, _QUICK_PROBES))
            obstacles = [
                f"a standard file gets {case.text!r} wrong" for case in checked.examples[:1]
            ]

    name, proof = "unigram", None
    if obstacles and not standard:
        if V1:
            raise InputError(
                f"No standard file is exact for this model: {obstacles[0]}. {NO_CUSTOM_STEPS}."
            )
        name, description = "adapter", adapter_form(model, add_bos, add_eos)
    elif plan:
        name = "merges and a Split" if plan.greedy else "merges"
        if not plan.obstacle:
            proof = f"{len(plan.merges):,} merges"
            proof += f" and a regex of {len(plan.greedy):,} pieces" if plan.greedy else ""
            proof += f" give SentencePiece's result on all strings ({plan.tied:,} had tied scores)"
    example = plan.counter_example if plan else None
    exact = name == "adapter" or not obstacles
    return description, Conversion(name, exact, proof, obstacles, example, checked, [])


def _folder(published: Published, description: Description) -> Folder:
    tokens = {token["content"]: token for token in description["added_tokens"] + published.added}
    added = numbered(tokens.values(), description["model"])
    roles = {f"{role}_token": piece for role, piece in published.model.roles.items()}
    given = {key: value for key, value in published.config.items() if value is not None}
    return Folder(description | {"added_tokens": added}, roles | given)


def converted_folder(
    path: PathLike, add_bos: bool = True, add_eos: bool = False, standard: bool = False
) -> Folder:
    published = open_published(path)
    description, result = _choose(published.model, add_bos, add_eos, standard)
    inexact = [] if result.exact else [f"This standard file is not exact: {result.obstacles[0]}."]
    for note in published.notes + inexact:
        warnings.warn(note, stacklevel=3)
    return _folder(published, description)


def from_sentencepiece(
    path: PathLike, *, add_bos: bool = True, add_eos: bool = False, standard: bool = False
) -> Tokenizer:
    """A tokenizer that gives the ids of a SentencePiece model: a standard one if that can be exact,
    and otherwise one that runs this package's encoder.

    Args:
        path: A `.model` file, a folder or a Hub name.
        add_bos: Begin each text with `<s>`, if the model has one.
        add_eos: End each text with `</s>`.
        standard: Always give a standard tokenizer, with a warning if it is not exact.
    """
    return build_any(converted_folder(path, add_bos, add_eos, standard).description)


def convert(
    model: PathLike,
    output: PathLike,
    *,
    add_bos: bool = True,
    add_eos: bool = False,
    standard: bool = False,
) -> Conversion:
    """Write what `from_sentencepiece` gives to the folder `output`, once it has passed a test
    against the real sentencepiece."""
    check_output(output, folder=True)
    published = open_published(model)
    description, result = _choose(published.model, add_bos, add_eos, standard)
    texts = probes(published.model, _PROBES)
    if result.counter_example:
        texts.append(result.counter_example.replace("▁", " "))
    checked = _audit(published.model, description, real_sentencepiece(published.path), texts)
    if checked.differing and not standard:
        raise InputError(
            f"The converted {model} differs from sentencepiece on {checked.examples[0].text!r}, so "
            "nothing was written. Please report this. --standard writes the nearest standard file."
        )
    _folder(published, description).save(output)
    exact = result.exact and not checked.differing
    return replace(result, exact=exact, audit=checked, notes=published.notes)
