"""Grow and shrink T5's vocabulary for a new domain, and carry a model's embeddings along.

python examples/resize_embeddings.py

The model is tiny and random. A pretrained one takes the same steps, and then fine-tuning.
"""

import tempfile
from pydoc_data.topics import topics

import torch
from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

from hf_unigram_fix import resize

NAME, TEXT = "google-t5/t5-small", "The generator raises StopIteration."
old = AutoTokenizer.from_pretrained(NAME)

for size in (len(old) + 500, 5000):
    with tempfile.TemporaryDirectory() as folder:
        old_to_new = resize(NAME, texts=topics.values(), output=folder, vocab_size=size).old_to_new
        new = AutoTokenizer.from_pretrained(folder)

    config = T5Config(vocab_size=len(old), d_model=16, d_kv=16, d_ff=16, num_layers=1, num_heads=1)
    model = T5ForConditionalGeneration(config)
    before = model.get_input_embeddings().weight.detach().clone()
    # If a model's output layer is not tied to this matrix, move its rows in the same way.
    after = model.resize_token_embeddings(len(new), mean_resizing=False).weight
    with torch.no_grad():
        after[list(old_to_new.values())] = before[list(old_to_new)]
        # A new piece starts as the mean of the old pieces that spelled it.
        for id_ in set(range(len(new))) - set(old_to_new.values()):
            parts = old.backend_tokenizer.model.tokenize(new.convert_ids_to_tokens(id_))
            after[id_] = before[[part.id for part in parts]].mean(dim=0)

    word = "▁the"
    kept = torch.equal(
        after[new.convert_tokens_to_ids(word)], before[old.convert_tokens_to_ids(word)]
    )
    print(f"{tuple(after.shape)}, {word} kept its row: {kept}, {new.tokenize(TEXT)}")
