"""How compiled code is built and run, and the data structures that all of it shares."""
