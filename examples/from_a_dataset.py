"""Count the batches of a Hugging Face dataset once, and try several vocabulary sizes.

python examples/from_a_dataset.py
"""

from pydoc_data.topics import topics

from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers

from hf_unigram_fix import FixedUnigramTrainer, count_words

dataset = Dataset.from_dict(
    {"text": list(topics.values())}
)  # Or load_dataset(..., streaming=True).

tokenizer = Tokenizer(models.Unigram())
tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
counts = count_words(tokenizer, texts=(batch["text"] for batch in dataset.iter(batch_size=1000)))

for size in (500, 1000, 2000):
    FixedUnigramTrainer(vocab_size=size, show_progress=False).train_from_counts(tokenizer, counts)
    print(size, tokenizer.encode("Generators are iterators.").tokens)
