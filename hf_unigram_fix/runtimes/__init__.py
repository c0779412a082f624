"""Other runtimes' formats, and what each runtime can run exactly.

An *obstacle* is a reason why a runtime would give other ids than the tokenizer. It is one or two
whole sentences, with the cause and the remedy. Some obstacles show in a tokenizer's settings, some
in `merge_proof.py`, and the rest when both sides encode the texts of `probes.py`.

For tiktoken, start at `tiktoken/export.py`. For llama.cpp, start at `llama_cpp/vocabulary.py`.
"""
