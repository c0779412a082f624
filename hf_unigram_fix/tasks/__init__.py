"""The things that users do, one module for each."""
