"""From a SentencePiece model to the first form of tokenizer that is exact.

A standard file is tried first. If anything stands in its way, the model gets the adapter.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...bridge.adapter import NO_CUSTOM_STEPS, adapter_form, build_any
from ...bridge.framing import choose_post_processor
from ...bridge.numbering import folder_ids_obstacle, with_folder_ids
from ...bridge.published import Published, open_published
from ...bridge.standard import FLOAT32_TIES, standard_form
from ...errors import InputError
from ...hf.compat import TAKES_CUSTOM_STEPS, Encode, batch_encoder
from ...hf.config import training_settings_entry
from ...hf.description import Description, token_names, with_loaded_ids
from ...hf.folder import Folder
from ...hf.location import IDS, Location
from ...reports.audit import Audit
from ...reports.conversion import ADAPTER_FORM
from ...spm.encoder import Encoder
from ...spm.merge_list import MergePlan
from ...spm.probes import probes
from .audit import Contender, audit

_QUICK_PROBES = 300


@dataclass(frozen=True, kw_only=True)
class ConversionOptions:
    """The options of `convert`, which its docstring explains."""

    add_bos: bool | None = None
    add_eos: bool | None = None
    standard: bool = False
    ids: str = IDS[0]


class ChosenForm(NamedTuple):
    name: str  # One of the values of `Conversion.form`.
    description: Description  # It has neither the folder's added tokens nor a frame yet.
    obstacles: list[str]  # Why no standard file is exact.
    proof: str | None = None
    counter_example: str | None = None

    @property
    def is_exact(self) -> bool:
        return self.name == ADAPTER_FORM or not self.obstacles


def convert_in_memory(source: Location, options: ConversionOptions) -> Folder:
    """The folder that `convert` would write. What it would report becomes warnings."""
    published = open_published(source, options.ids)
    form = choose_form(published, options.standard)
    for note in published.notes:
        warnings.warn(note, stacklevel=3)
    if not form.is_exact:
        warnings.warn(f"This standard file is not exact: {form.obstacles[0]}.", stacklevel=3)
    return folder_around(form.description, published, options)


def choose_form(published: Published, standard: bool) -> ChosenForm:
    """An exact form. With `standard`, the nearest standard file even if that is not exact."""
    if published.model.is_unigram and not standard:
        return _adapter(published, [FLOAT32_TIES], counter_example=None)
    form = _standard_file(published)
    if standard or not form.obstacles:
        return form
    return _adapter(published, form.obstacles, form.counter_example)


def _standard_file(published: Published) -> ChosenForm:
    model = published.model
    encoder = Encoder(model)
    form = standard_form(encoder, published.prefix_once and model.add_dummy_prefix)
    description = _with_published_ids(form.description, published)

    obstacles = list(form.obstacles)
    if published.folder_ids:
        obstacle = folder_ids_obstacle(model, published.folder_ids, published.added)
        if obstacle:
            obstacles.append(obstacle)
    if not obstacles:
        # The stages around the merges are not proved. They rest on how the library behaves.
        expected = _encode_to_published_ids(encoder, published)
        tested = audit_form(description, expected, probes(model, _QUICK_PROBES))
        if tested.examples:
            obstacles.append(f"a standard file gets {tested.examples[0].text!r} wrong")

    if form.plan is None:
        return ChosenForm("unigram", description, obstacles)
    name = "merges and a Split" if form.plan.greedy else "merges"
    proof = None if form.plan.obstacle else _what_is_proved(form.plan)
    return ChosenForm(name, description, obstacles, proof, form.plan.counter_example)


def _adapter(published: Published, obstacles: list[str], counter_example: str | None) -> ChosenForm:
    if not TAKES_CUSTOM_STEPS:
        raise InputError(
            f"No standard file is exact for this model: {obstacles[0]}. {NO_CUSTOM_STEPS}."
        )
    has_folder_ids = published.folder_ids is not None
    adapter = adapter_form(published.model, published.prefix_once, has_folder_ids)
    description = _with_published_ids(adapter, published)
    return ChosenForm(ADAPTER_FORM, description, obstacles, counter_example=counter_example)


def _what_is_proved(plan: MergePlan) -> str:
    subject = f"{len(plan.merges):,} merges"
    if plan.greedy:
        subject += f" and a regex of {len(plan.greedy):,} pieces"
    return f"{subject} give SentencePiece's result on all strings ({plan.tied:,} had tied scores)"


def _with_published_ids(description: Description, published: Published) -> Description:
    """The form under the folder's ids, if those are wanted, and with its added tokens numbered."""
    if published.folder_ids:
        description = with_folder_ids(description, published.model, published.folder_ids)
    added = with_loaded_ids(description["added_tokens"], description["model"])
    return description | {"added_tokens": added}


def _encode_to_published_ids(encoder: Encoder, published: Published) -> Encode:
    folder_ids = published.folder_ids
    if not folder_ids:
        return encoder.encode_batch
    pieces = published.model.pieces

    def encode(texts: Sequence[str]) -> list[list[int]]:
        return [[folder_ids[pieces[id_]] for id_ in ids] for ids in encoder.encode_batch(texts)]

    return encode


def audit_form(description: Description, expected: Encode, texts: list[str]) -> Audit:
    """Test a form on `texts`, in which typed special tokens are ordinary text."""
    actual = batch_encoder(build_any(description), split_specials=True)
    tokens = token_names(description)
    return audit(Contender(expected, tokens), Contender(actual, tokens), [("probes", texts)])


def folder_around(
    description: Description, published: Published, options: ConversionOptions
) -> Folder:
    """A form with what the published folder adds: its tokens, its config and its frame."""
    added = {token["content"]: token for token in description["added_tokens"] + published.added}
    description = description | {
        "added_tokens": with_loaded_ids(added.values(), description["model"])
    }

    model = published.model
    config: dict[str, Any] = {f"{role}_token": piece for role, piece in model.roles.items()}
    config |= training_settings_entry(model.piece_rules or {})
    config |= published.config
    if published.prefix_once:
        config["legacy"] = False

    frame = choose_post_processor(
        Folder(description, config), published, options.add_bos, options.add_eos
    )
    sources = (published.path, *published.source.found)
    return Folder(description | {"post_processor": frame}, config, sources)
