"""Turns word counts and options into a trained or resized model."""
