"""Between a SentencePiece model and a tokenizer of `tokenizers`, in both directions.

A converted model is written in one of two *forms*. The standard form is a plain `tokenizer.json`,
which is exact for most BPE models. The adapter (`../adapter/`) is exact for any model, but loads
only with this package. `convert.py` takes a model through three stages:

1. Read it. `published` finds the `.model` and reads the folder around it. It asks `families` which
   class of transformers the folder is for, and `added_tokens` which tokens the folder adds.
2. Write a form. `standard` joins the normalizer from `normalizer_steps` and `charsmap_steps` to the
   model from `standard_bpe` or `standard_unigram`. If there is an obstacle, the model gets the
   adapter instead. `form_parts` has what the forms have in common.
3. Fit the form to the folder. `numbering` gives the pieces the folder's ids, if those are wanted,
   and `post_processor` puts the special tokens around a text.

The way back is `export`, which makes a model of a tokenizer. `export_pipeline` reads the normalizer
and the pre-tokenizer for it, and `trained_bpe` turns a merge list into scores.

`audit` compares a tokenizer with the real sentencepiece.
"""
