"""The things that users do, one module for each, and the steps that several of them share."""
