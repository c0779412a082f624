"""From paths to texts, whatever their compression, encoding and format.

A file passes through these steps:

1. `sources` turns paths, globs and URLs into *sources*, and `ranges` cuts large sources into
   *ranges* that can be read side by side. `remote/` finds and fetches the files behind a URL.
2. `archives/` gives the members of a source that is an archive, and `streams` unpacks and decodes
   the bytes of a file.
3. The reader of the file's format finds the texts in those bytes. `formats` lists the readers, and
   says how to add one.
4. `joining` packs the texts into *blocks*, which is how the counter takes them.

The rest of the package enters through `texts`, for a whole corpus, or `blocks`, for one source.
"""
