"""Turns what a caller names as a method into one."""

from typing import Any

from corebound.errors import InputError
from corebound.methods import Adversary, Construction
from corebound.registry import ADVERSARIES, CONSTRUCTIONS, M, Registry


def choose_construction(method: Any, options: dict[str, Any]) -> Construction:
    """The construction that `method` stands for."""
    return _choose(CONSTRUCTIONS, method, options)


def choose_adversary(method: Any, options: dict[str, Any]) -> Adversary:
    """The adversary that `method` stands for."""
    return _choose(ADVERSARIES, method, options)


def _choose(registry: Registry[M], method: Any, options: dict[str, Any]) -> M:
    if isinstance(method, str):
        return registry.create(method, **options)
    if not isinstance(method, registry.base) or options:
        raise InputError(f"{method!r} is not the name of a {registry.kind}")
    chosen: M = method  # type: ignore[assignment]
    return chosen
