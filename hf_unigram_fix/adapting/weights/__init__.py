"""The parts of a transformers model that depend on its vocabulary, for `resize_model`."""
