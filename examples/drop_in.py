"""Swap the trainer, train on text that ships with Python, save, load and encode (tokenizers 0.23).

python examples/drop_in.py
"""

import tempfile
from pathlib import Path
from pydoc_data.topics import topics

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from hf_unigram_fix import FixedUnigramTrainer

tokenizer = Tokenizer(models.Unigram())
tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
tokenizer.decoder = decoders.Metaspace()

# The one changed line. It was: trainer = trainers.UnigramTrainer(...)
trainer = FixedUnigramTrainer(vocab_size=2000, special_tokens=["<unk>"], unk_token="<unk>")
tokenizer.train_from_iterator(topics.values(), trainer)

with tempfile.TemporaryDirectory() as folder:
    tokenizer.save(path := str(Path(folder) / "tokenizer.json"))
    loaded = Tokenizer.from_file(path)  # A standard file: this needs no plugin.

encoding = loaded.encode("The interpreter raises an exception for unhashable keys.")
print(encoding.tokens)
print(loaded.decode(encoding.ids))
