"""The one place that decides what an output may replace. Every command writes through it.

A task makes a `FileOutput` or a `FolderOutput` before its work starts, which refuses a bad place,
and calls its `write` at the end. What lies at the place already has one of three fates:

- An input, or a file of another format, is *refused*.
- Our own earlier result is *replaced*, unless it was changed since, or lies beside weights.
- Any other tokenizer is *kept* under a name with `.old`.

A whole model goes through a `ModelOutput`, which takes only a new folder or its own earlier result.

`formats.py` tells a file's format, `signature.py` tells our own results, and `places.py` has the
checks that files and folders share.
"""
