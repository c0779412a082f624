"""From texts to word counts, which are all that a trainer sees of a corpus.

The modules hand each other a `Tally` (`tally.py`): words and their counts, as arrays. Users get
it as the mapping `WordCounts` (`counts.py`). Read `tally.py` first, and then `gather.py`.

A tally comes from one of three places.

- Texts. `gather.py` takes a corpus and the options of `options.py`, and has the words counted on
  threads (`local.py`) or on a Dask cluster (`cluster.py`, whose workers run `local.py`). The
  folder `read/` supplies the texts, and `pretokenize/` turns them into words.
- Stored counts. `counts_file.py` writes and reads our own format, and leaves plain lists of raw
  words to `word_list.py`. `counts_compat.py` decides whether counts suit another pipeline than
  the one that made them.
- Sentences, for `spm-train`. `sentences.py` selects and normalizes them as SentencePiece does.

On its way to a trainer, a tally can be changed in five ways.

- `limits.py` leaves out rare words. It works through counts that do not fit in memory one hash
  partition at a time (`partitions.py`).
- `sampling.py` keeps a sample of the rare words, if all would take too much memory.
- `mixing.py` weighs the sources of a corpus against each other.
- `piece_rules.py` says which strings may be pieces, and cuts words where no piece may cross. Its
  kernels are in `length_limits.py`, and its tables of Unicode scripts come from `scripts.py`.
- `bounds.py` cuts up giant words and caps giant counts.

This file imports nothing, because `--help` imports `options.py` and must load neither NumPy nor
Numba.
"""
