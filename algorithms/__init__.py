"""Constructions: the module `name` holds the construction `name`. Modules that start with `_` are shared parts."""
