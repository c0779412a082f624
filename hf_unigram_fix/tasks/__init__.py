"""The things that users do, one module for each. The public functions and commands are these."""
