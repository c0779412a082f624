"""The things that users do, one module for each. The public functions and the commands are these.

`shared/` has their larger steps, and `weights/` has those of `resize_model`.
"""
