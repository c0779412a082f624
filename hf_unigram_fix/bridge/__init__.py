"""Between a SentencePiece model and a tokenizer of `tokenizers`, in both directions.

A converted model is written in one of two ways. The *standard form* is a plain `tokenizer.json`,
which is exact for most BPE models. The *adapter* runs this package's encoder inside a `Tokenizer`,
so it is exact for any model, but loads only with this package. An *obstacle* is a reason why the
standard form of a model is not exact.

`tasks/convert.py` takes a model through three stages:

1. Read it. `published` finds the `.model` and reads the folder around it. It asks `families` which
   class of transformers the folder is for, `added` which tokens the folder adds, and `placing`
   which ids those tokens get.
2. Write a form. `standard` joins the normalizer from `normalizer_steps` and `charsmap_steps` to the
   model from `standard_bpe` or `standard_unigram`. If there is an obstacle, `adapter` writes its
   form instead. `form_parts` has what the forms have in common.
3. Fit the form to the folder. `numbering` gives the pieces the folder's ids, if those are wanted,
   and `framing` makes the post-processor.

`adapter` also loads and saves an adapter. That encodes one text through `stretches`, and many
through `batches`. `transformers_adapter` wraps it for transformers.

The way back is `export`, which makes a model of a description. `export_pipeline` reads the
normalizer and the pre-tokenizer for it, and `trained_bpe` turns a merge list into scores.

`auto_tokenizer` loads a published tokenizer with transformers, to compare a result with it.
"""
