"""Turns word counts and options into a trained or resized model.

`settings.py` resolves a preset or a template into a `Template` and options. `learn.py` and
`resize.py` then do the work that is the same for every kind of model, and hand a job to one of the
`kinds/`, which does the rest.
"""
