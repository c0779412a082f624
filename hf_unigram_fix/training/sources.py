"""What a run is trained on: one corpus, or several that are weighed against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..corpus.counts_file import Header, headers_in
from ..corpus.mixing import Mixing
from ..corpus.tally import Tally
from ..errors import InputError
from ..read.blocks import Texts
from ..read.options import Reading
from ..read.sources import Files, IsOutput, separate_entries
from ..read.texts import Corpus, FileCorpus, input_paths, open_corpus
from ..redaction import without_credentials
from .translations import Language, find_languages


@dataclass(frozen=True)
class Sources:
    # Without `mixing` there is one, which may be counted already.
    corpora: Sequence[Corpus | Tally]
    mixing: Mixing = field(default_factory=Mixing)
    languages: Sequence[Language] = ()  # Those that are to be balanced.

    def paths(self) -> list[str]:
        """Of all their files, which an output must not replace."""
        corpora = [*self._files(), *(language.translation for language in self.languages)]
        return [path for corpus in corpora for path in input_paths(corpus)]

    def counts_headers(self) -> list[Header]:
        """The header of each counts file, which says how it was counted."""
        headers: list[Header] = []
        for files in self._files():
            for source in files.sources if files.holds_counts else ():
                headers += headers_in(source, files.for_second_pass().reading)
        return headers

    @property
    def are_texts(self) -> bool:
        are_counted = any(isinstance(corpus, Tally) for corpus in self.corpora)
        return not are_counted and not any(files.holds_counts for files in self._files())

    def _files(self) -> list[FileCorpus]:
        return [corpus for corpus in self.corpora if isinstance(corpus, FileCorpus)]


def open_sources(
    files: Files | None,
    texts: Texts | None,
    counts: bool,
    reading: Reading,
    mixing: Mixing,
    is_output: IsOutput,
) -> Sources:
    """All files as one corpus. For mixing, each file, folder or glob is a corpus of its own.

    Nothing is read yet. `is_output` tells the files of earlier runs, which are no part of it.
    """
    if not isinstance(counts, bool) or (counts and texts is not None):
        raise TypeError("counts=True says that `files` are counts files. Save counts to a file.")
    entries = [files]
    if mixing:
        if files is None and mixing.balance:
            raise InputError("balance is for files. Save each language's texts or counts to one.")
        if files is None:
            raise InputError("Weights are for files. For texts, add up count_words(...) * weight.")
        entries = separate_entries(files)
        mixing = mixing.of_sources([without_credentials(str(entry)) for entry in entries])
    corpora = [
        open_corpus(entry, texts, reading, is_output=is_output, counts=counts) for entry in entries
    ]
    languages = find_languages(mixing.balance, mixing.names, reading) if mixing.balance else ()
    return Sources(corpora, mixing, languages)
