"""Turns text into the words that a normalizer and a pre-tokenizer of `tokenizers` would give.

Running that *real pipeline* on a whole corpus is slow, and this package avoids it in two ways.

First, text repeats. It is cut into *chunks*, at spaces where a cut changes no word. The caller
counts the chunks, so that each distinct chunk is turned into words only once.

- `chunks` has `Chunker`, the only class that the rest of the project uses. Start reading there.
- `cuts` decides at which spaces a pipeline allows a cut.

Second, most chunks take the *shortcut*: the pipeline, translated into a list of *edits* that run as
compiled code on many chunks at once. Where the shortcut cannot be sure to give the same words, it
*declines* the chunk, which then goes through the real pipeline. So declining costs only time.
Every run also sends a sample of its chunks both ways, and gives the shortcut up on a difference.

- `shortcut` runs the edits on a batch of chunks.
- `compiler` translates the steps of a pipeline into edits.
- `edits` defines the edits, which rest on two kernels:
  - `rewriting` replaces characters one by one from a table, for steps such as NFKC.
  - `matching` finds the matches of a regular expression. `regex_syntax` parses the expression, and
    `automaton` makes a table of it.
- `context` names the characters that are declined because their neighbours may matter.

What a step does to a character, and which characters a pattern takes, is asked of the installed
`tokenizers` when the character first occurs. That is called *learning* the character.
"""
