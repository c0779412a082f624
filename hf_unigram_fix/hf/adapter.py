"""Pickled adapters of release 0.1.0 name this module. Nothing in the package imports it."""

from ..bridge.adapter import build_any as build_any
