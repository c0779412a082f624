"""Convert SentencePiece models, and generate text with each. The language model is tiny and random.

python examples/converted_pipeline.py [MODEL...]

Without arguments it trains two: a BPE model, which gives a standard file, and a Unigram model,
which needs the adapter.
"""

import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import sentencepiece
import transformers

import hf_unigram_fix.transformers  # noqa: F401  (Lets AutoTokenizer load an adapter.)
from hf_unigram_fix import convert

PROMPT = "def f(x):\n    return"
TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
}


def small_model(kind: str, folder: Path) -> str:
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter("\n".join(topics.values()).splitlines()),
        model_prefix=str(folder / kind),
        model_type=kind,
        vocab_size=800,
        minloglevel=2,
    )
    return str(folder / f"{kind}.model")


with tempfile.TemporaryDirectory() as name:
    paths = sys.argv[1:] or [small_model(kind, Path(name)) for kind in ("bpe", "unigram")]
    for number, path in enumerate(paths):
        form = convert(path, folder := Path(name) / str(number)).form
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        ids = tokenizer.encode(PROMPT, add_special_tokens=False)
        same = ids == sentencepiece.SentencePieceProcessor(path).encode(PROMPT)

        config = transformers.LlamaConfig(vocab_size=len(tokenizer), **TINY)
        transformers.LlamaForCausalLM(config).save_pretrained(folder)
        generate = transformers.pipeline("text-generation", model=str(folder))
        text = generate(PROMPT, max_new_tokens=8)[0]["generated_text"]
        print(f"{form}, same ids as sentencepiece: {same}, generated {text!r}")
