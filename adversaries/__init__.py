"""Adversaries: the module `name` holds the adversary `name`. Modules that start with `_` are shared parts."""
