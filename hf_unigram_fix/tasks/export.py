"""From a tokenizer to a `.model` that sentencepiece loads."""

from ..errors import InputError
from ..files import PathLike, check_output, write_file
from ..hf.adapter import KEY, build_any, encoder_of
from ..hf.compat import encoder
from ..hf.spm_export import to_model
from ..spm.probes import probes
from .audit import Audit, audit, real_sentencepiece
from .load import AnyTokenizer, open_folder

_PROBES = 2000


def export(tokenizer: AnyTokenizer, output: PathLike) -> Audit:
    """Write a SentencePiece model with the tokenizer's ids, and return its test on probes.

    Special tokens become control pieces, which SentencePiece does not match in text.
    """
    check_output(output, folder=False)
    folder = open_folder(tokenizer)
    if KEY in folder.description:
        model = encoder_of(folder.description).model
    else:
        config = folder.new_config()
        roles = {role: config.get(f"{role}_token") for role in ("bos", "eos", "pad")}
        model = to_model(folder.description, {role: name for role, name in roles.items() if name})
    data, name = model.serialize(), model.pieces.__getitem__
    expected = encoder(build_any(folder.description), split_specials=True)
    result = audit(
        expected, real_sentencepiece(data), [("probes", probes(model, _PROBES))], (name, name)
    )
    # A Unigram model may differ on ties. A BPE model has no excuse.
    if result.differing and model.algorithm == "bpe":
        raise InputError(
            f"SentencePiece cannot express this merge list: it would encode "
            f"{result.examples[0].text!r} differently. Export takes standard files from `convert`."
        )
    write_file(output, data)
    return result
