"""Other programs' tokenizers and formats, and whether they give the same ids as ours.

`opener.py` opens whatever a user names, as an `OpenedTokenizer` (`opened.py`). `saving.py` writes a
tokenizer that was made from such a one. `compare_ids.py` and `compare_settings.py` say whether two
agree. Each runtime has a folder, in which `export.py` goes there, `convert.py` comes back, and
`audit.py` tests the result.

An *obstacle* is a reason why a runtime would give other ids than the tokenizer. It is one or two
whole sentences, with the cause and the remedy. Some obstacles show in a tokenizer's settings, some
in `merge_proof.py`, and the rest when both sides encode the texts of `probes.py`.
"""
