"""Grow and shrink T5's vocabulary for a new domain, and carry a model's embeddings along.

python examples/resize_embeddings.py

The model is tiny and random. A pretrained one takes the same steps, and then fine-tuning.
"""

import tempfile
from pydoc_data.topics import topics

import torch
from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

from hf_unigram_fix import resize
from hf_unigram_fix.transformers import resize_model

NAME, TEXT, WORD = "google-t5/t5-small", "The generator raises StopIteration.", "▁the"
old = AutoTokenizer.from_pretrained(NAME)

for size in (len(old) + 500, 5000):
    with tempfile.TemporaryDirectory() as folder:
        resize(NAME, texts=topics.values(), output=folder, vocab_size=size)
        new = AutoTokenizer.from_pretrained(folder)

    config = T5Config(vocab_size=len(old), d_model=16, d_kv=16, d_ff=16, num_layers=1, num_heads=1)
    model = T5ForConditionalGeneration(config)
    row = model.get_input_embeddings().weight[old.convert_tokens_to_ids(WORD)].clone()
    resize_model(model, old, new)

    after = model.get_input_embeddings().weight
    kept = torch.equal(after[new.convert_tokens_to_ids(WORD)], row)
    print(f"{tuple(after.shape)}, {WORD} kept its row: {kept}, {new.tokenize(TEXT)}")
