"""The languages of a balanced corpus: which sources each has, and its translation of one text."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..errors import InputError, suggestion
from ..files import PathLike
from ..read.options import LINE, Reading
from ..read.texts import Corpus, open_corpus, read_in_units
from ..redaction import without_credentials

_MOST_BYTES = 16 << 20  # Of one translation. Each round encodes all of them.


class Language(NamedTuple):
    name: str  # That of its sources.
    sources: list[
        int
    ]  # Their places among all sources. Those with one translation are one language.
    translation: Corpus
    translation_name: str


def find_languages(
    balance: Mapping[PathLike, PathLike], names: Sequence[str], reading: Reading
) -> list[Language]:
    """`names` are those of all sources. Nothing is read yet."""
    paths = list(map(os.path.abspath, names))
    sources_by_file: dict[str, list[int]] = {}
    first_names: dict[str, str] = {}  # By its real path: how a file was first named.
    for source, file in balance.items():
        name = without_credentials(str(source))
        places = [place for place, path in enumerate(paths) if path == os.path.abspath(name)]
        if not places:
            hint = suggestion(name, names)
            raise InputError(
                f"--balance names the source {name}, which is not among the files to train on. "
                f"Give it there too, in the same words.{hint}"
            )
        if any(places[0] in others for others in sources_by_file.values()):
            raise InputError(f"--balance names the source {name} twice. Give it one translation.")
        known_as = first_names.setdefault(os.path.realpath(file), str(file))
        sources_by_file.setdefault(known_as, []).extend(places)
    if len(sources_by_file) < 2:
        raise InputError(
            "--balance needs at least two languages. Repeat it for each, with its own translation."
        )

    # The options for a corpus's records say nothing about these small files.
    plain = Reading(encoding=reading.encoding)
    return [
        Language(
            name=", ".join(names[place] for place in sources),
            sources=sources,
            translation=open_corpus(file, None, plain),
            translation_name=without_credentials(file),
        )
        for file, sources in sorted(sources_by_file.items(), key=lambda entry: min(entry[1]))
    ]


def read_translations(languages: Sequence[Language], text_unit: str) -> list[list[str]]:
    """The texts of each translation. All must have the same number of lines, blank ones aside."""
    translations = []
    line_counts = []
    for language in languages:
        texts: list[str] = []
        lines = size = 0
        for batch in read_in_units(language.translation, {text_unit, LINE}):
            texts += batch[text_unit]
            lines += len(batch[LINE])
            size += sum(len(text.encode()) for text in batch[text_unit])
            if size > _MOST_BYTES:
                raise InputError(
                    f"{language.translation_name} has over {_MOST_BYTES >> 20} MB. Give --balance "
                    "a short translation, such as a thousand lines."
                )
        if not lines:
            raise InputError(f"{language.translation_name} is empty. Give --balance a translation.")
        translations.append(texts)
        line_counts.append(lines)

    usual = max(line_counts, key=line_counts.count)
    for language, lines in zip(languages, line_counts, strict=True):
        if lines != usual:
            other = languages[line_counts.index(usual)].translation_name
            raise InputError(
                f"{language.translation_name} has {lines:,} lines, and {other} has {usual:,}, so "
                "they are no translations of one text. Make each line say the same in all of them."
            )
    return translations
