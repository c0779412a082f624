"""Run transformers pipelines on a newly trained tokenizer. The models are tiny and random.

python examples/pipelines.py
"""

from pydoc_data.topics import topics

import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from hf_unigram_fix import FixedUnigramTrainer

SPECIALS = {"pad_token": "<pad>", "unk_token": "<unk>", "eos_token": "</s>", "mask_token": "<mask>"}
TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
}

backend = Tokenizer(models.Unigram())
backend.pre_tokenizer = pre_tokenizers.Metaspace()
backend.decoder = decoders.Metaspace()
trainer = FixedUnigramTrainer(
    vocab_size=1000, special_tokens=SPECIALS.values(), show_progress=False
)
backend.train_from_iterator(topics.values(), trainer)
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **SPECIALS)

transformers.set_seed(0)
bert = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(tokenizer), **TINY))
fill = transformers.pipeline("fill-mask", model=bert, tokenizer=tokenizer)
print("fill-mask:", fill("The<mask> statement")[0]["sequence"])

llama = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **TINY))
generate = transformers.pipeline("text-generation", model=llama, tokenizer=tokenizer)
print("text-generation:", generate("The return statement", max_new_tokens=8)[0]["generated_text"])
