"""From a SentencePiece model to the first form of tokenizer that is exact.

A standard file is tried first. If anything stands in its way, the model gets the adapter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...errors import InputError, warn
from ...hf.compat import Encode, transformers_major
from ...hf.config import decoding_as_bpe
from ...hf.description import SPACE_MARK, Description, with_loaded_ids
from ...hf.folder import Folder
from ...hf.location import Location
from ...reports.audit import Audit
from ...reports.conversion import ADAPTER_FORM, Conversion
from ...settings import config_entry
from ...spm.encoder import Encoder
from ...spm.merge_list import MergePlan
from ...spm.probes import probes
from ..adapter.description import adapter_form
from ..compare_ids import Contender, compare_ids
from ..compare_settings import differences, differences_in_ids
from ..in_transformers import load_copy, load_with_transformers
from .audit import sentencepiece_as_published
from .form_parts import base_description
from .numbering import folder_ids_obstacle, with_folder_ids
from .post_processor import choose_post_processor
from .published import Published, read_published
from .standard import FLOAT32_TIES, standard_form

_PROBES = 5000
_QUICK_PROBES = 300
_NOT_COMPARED = "Roles, added tokens and chat prompts were not compared"


@dataclass(frozen=True, kw_only=True)
class ConversionOptions:
    """The options of `convert`, which its docstring explains."""

    add_bos: bool | None = None
    add_eos: bool | None = None
    standard: bool = False
    ids: str | None = None


class _Form(NamedTuple):
    name: str  # One of the values of `Conversion.form`.
    description: Description  # It has neither the folder's added tokens nor a post-processor yet.
    obstacles: list[str]  # Why no standard file is exact.
    proof: str | None = None
    counter_example: str | None = None

    @property
    def is_exact(self) -> bool:
        return self.name == ADAPTER_FORM or not self.obstacles


def convert_in_memory(source: Location, options: ConversionOptions) -> Folder:
    """The folder that `convert` would write. What it would report becomes warnings."""
    published = read_published(source, options.ids)
    form = _choose_form(published, options.standard)
    for note in published.notes:
        warn(note)
    if not form.is_exact:
        warn(f"This standard file is not exact: {form.obstacles[0]}.")
    return _folder_around(form, published, options)


def convert_and_test(source: Location, options: ConversionOptions) -> tuple[Folder, Conversion]:
    """The folder that `convert` writes, and its test against the real sentencepiece."""
    published = read_published(source, options.ids)
    form = _choose_form(published, options.standard)
    folder = _folder_around(form, published, options)

    texts = probes(published.model, _PROBES)
    if form.counter_example:
        texts.append(form.counter_example.replace(SPACE_MARK, " "))
    tested = _audit_form(form.description, sentencepiece_as_published(published), texts)
    if tested.differing and not options.standard:
        text = tested.examples[0].text
        raise InputError(
            f"The converted {source.name} differs from sentencepiece on {text!r}, so nothing was "
            "written. Please report this. --standard writes the nearest standard file."
        )
    return folder, Conversion(
        form=form.name,
        exact=form.is_exact and not tested.differing,
        proof=form.proof,
        obstacles=form.obstacles,
        counter_example=form.counter_example,
        audit=tested,
        notes=published.notes + _notes_on_settings(folder, published, options),
    )


def _notes_on_settings(
    folder: Folder, published: Published, options: ConversionOptions
) -> list[str]:
    """How the folder differs from its source in transformers, if there is a source to load."""
    has_settings = published.config or published.post_processor
    if not (has_settings and published.fits_weights and transformers_major()):
        return []
    sides = {"add_bos": options.add_bos, "add_eos": options.add_eos}
    changed_settings = [name for name, value in sides.items() if value is not None]
    try:
        source = load_with_transformers(published.source)
        converted = load_copy(folder)
        name = f"transformers' {type(source).__name__}"
        found = [
            *differences(source, converted, name, changed_settings),
            *differences_in_ids(source, converted, name),
        ]
    except InputError as error:
        return [f"{_NOT_COMPARED}: {error}"]
    except Exception as error:  # The class loaded, and fails on use.
        return [f"{_NOT_COMPARED}: {error!r:.200}"]
    return [f"{difference}." for difference in found]


def _choose_form(published: Published, standard: bool) -> _Form:
    """An exact form. With `standard`, the nearest standard file even if that is not exact."""
    if published.model.is_unigram and not standard:
        return _adapter(published, [FLOAT32_TIES], counter_example=None)
    form = _standard_file(published)
    if standard or not form.obstacles:
        return form
    return _adapter(published, form.obstacles, form.counter_example)


def _standard_file(published: Published) -> _Form:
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
        tested = _audit_form(description, expected, probes(model, _QUICK_PROBES))
        if tested.examples:
            obstacles.append(f"a standard file gets {tested.examples[0].text!r} wrong")

    if form.plan is None:
        return _Form("unigram", description, obstacles)
    name = "merges and a Split" if form.plan.greedy else "merges"
    proof = None if form.plan.obstacle else _what_is_proved(form.plan)
    return _Form(name, description, obstacles, proof, form.plan.counter_example)


def _adapter(published: Published, obstacles: list[str], counter_example: str | None) -> _Form:
    model = published.model
    has_folder_ids = published.folder_ids is not None
    adapter = adapter_form(base_description(model), model, published.prefix_once, has_folder_ids)
    description = _with_published_ids(adapter, published)
    return _Form(ADAPTER_FORM, description, obstacles, counter_example=counter_example)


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


def _audit_form(description: Description, expected: Encode, texts: list[str]) -> Audit:
    """Test a form on `texts`, in which typed special tokens are ordinary text."""
    actual = Contender.of(description, split_specials=True)
    return compare_ids(actual._replace(encode=expected), actual, [("probes", texts)])


def _folder_around(form: _Form, published: Published, options: ConversionOptions) -> Folder:
    """A form with what the published folder adds: its tokens, its config and its post-processor."""
    description = form.description
    added = {token["content"]: token for token in description["added_tokens"] + published.added}
    description = description | {
        "added_tokens": with_loaded_ids(added.values(), description["model"])
    }

    model = published.model
    config: dict[str, Any] = {f"{role}_token": piece for role, piece in model.roles.items()}
    config |= config_entry(model.training_settings())
    config |= published.config
    if model.is_bpe and form.name == ADAPTER_FORM:
        config = decoding_as_bpe(config)
    if published.prefix_once:
        config["legacy"] = False

    post_processor = choose_post_processor(
        Folder(description, config), published, options.add_bos, options.add_eos
    )
    sources = (published.path, *published.source.found)
    return Folder(description | {"post_processor": post_processor}, config, sources)
