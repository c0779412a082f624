"""From a preset, or a template, and the flags beside it to the settings of one run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ..errors import InputError, check_choice, check_text, options_from
from ..hf import lossless
from ..hf.compat import special_entry
from ..hf.description import Description, metaspace, sequence
from ..hf.folder import Folder
from ..hf.pipeline import Pipeline
from .options import PRESETS, Preset, listed
from .template import Template, as_template

_LISTS = ("special_tokens", "user_symbols")
_PIPELINE_FLAGS = ("normalize", "prefix_space", "spaces")


def pipeline_of(preset: Preset, symbols: Sequence[str] = ()) -> Description:
    """What `convert` would write for a model with these settings, so that it exports to one."""
    has_rules, squeezes = preset.normalize not in ("none", "identity"), preset.spaces == "squeeze"
    normalizers = [lossless.PREPEND] * preset.prefix_space + [lossless.MARK_SPACES]
    strip = lossless.STRIP_ONE_SPACE if preset.prefix_space else None
    if has_rules or squeezes:
        from ..bridge.normalizer_steps import (
            built_in_normalizer,  # Slow to import, and seldom needed.
        )

        name = preset.normalize if has_rules else "identity"
        normalizers = built_in_normalizer(name, preset.prefix_space, squeezes, symbols)
    cut = lossless.LLM["pre_tokenizer"]
    if preset.spaces == "single":  # Metaspace marks the spaces itself.
        normalizers, cut = normalizers[:-1], metaspace("never")
    return {
        "normalizer": sequence("normalizer", normalizers),
        "pre_tokenizer": cut,
        "decoder": lossless.decoder(strip),
    }


def _counted_with(names: Collection[str], given: Mapping[str, Any]) -> str:
    """The first preset whose pipeline, with the flags `given`, is among those that counts name."""
    for name in (
        sorted(PRESETS, key=lambda name: PRESETS[name].normalize != "none") if names else ()
    ):
        if (
            Pipeline(pipeline_of(options_from(Preset, asdict(PRESETS[name]) | dict(given)))).name
            in names
        ):
            return name
    return next(iter(PRESETS))


def settled(
    template: Template | None, keywords: Mapping[str, Any], counted: Collection[str] = ()
) -> tuple[Template, dict[str, Any]]:
    """The tokenizer to train, and the keywords with those filled in that were left open.

    A flag wins over the preset, and that over what a template was trained with. `counted` has the
    pipelines that counts files name.
    """
    given = {name: value for name, value in keywords.items() if value is not None}
    given |= {key: listed(key, given[key]) for key in _LISTS if key in given}  # Each is read twice.
    if not all(isinstance(symbol, str) for symbol in given.get("user_symbols", ())):
        raise TypeError("user_symbols must hold strings. Give an AddedToken in special_tokens.")
    check_choice("preset", name := given.get("preset"), PRESETS)
    if template is not None:
        if clash := [flag for flag in _PIPELINE_FLAGS if flag in given]:
            flag = clash[0].replace("_", "-")
            raise InputError(f"--template and --{flag} both decide the pipeline. Drop one.")
        like = template
        return like, like.settings | (asdict(PRESETS[name]) if name else {}) | given
    if name is None:
        name = "plain" if given.get("recipe") == "tokenizers" else _counted_with(counted, given)
    check_text("unk_token", [given.get("unk_token")])
    preset = options_from(Preset, settings := asdict(PRESETS[name]) | given)
    specials = [special_entry(token)["content"] for token in given.get("special_tokens", ())]
    bare = lossless.untrained(pipeline_of(preset), given.get("unk_token"), specials)
    bare["model"]["byte_fallback"] = settings["byte_fallback"]
    like = as_template(Folder(lossless.guarded(bare)))
    if symbols := given.get("user_symbols"):
        # A normalizer must leave them alone. Counts do without that, so that they serve any.
        final = like.folder.description | {"normalizer": pipeline_of(preset, symbols)["normalizer"]}
        like = like._replace(folder=replace(like.folder, description=final))
    return like, settings
