"""Finds methods by name: a method is the one class of its kind in the module of that name."""

import dataclasses
import difflib
import pkgutil
from functools import cache, cached_property
from importlib import import_module
from typing import Any, Generic, TypeVar

from corebound.errors import InputError
from corebound.methods import Adversary, Construction, Method

M = TypeVar("M", bound=Method)


class Registry(Generic[M]):
    """The methods in one package. Only those that are asked for are imported."""

    def __init__(self, kind: str, package: str, base: type[Method]) -> None:
        self.kind, self.package, self.base = kind, package, base

    @cached_property
    def names(self) -> list[str]:
        modules = pkgutil.iter_modules(import_module(self.package).__path__)
        return sorted(module.name for module in modules if not module.name.startswith("_"))

    def defaults(self) -> list[M]:
        """Every method, with its default settings."""
        return [_default(self, name) for name in self.names]

    def find(self, name: str) -> type[M]:
        """The class of the method with this name."""
        if name not in self.names:
            close = difflib.get_close_matches(str(name), self.names, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(self.names)}"
            raise InputError(f"unknown {self.kind} {name!r}; {hint}")
        module = import_module(f"{self.package}.{name}")
        found: Any = next(
            value
            for value in vars(module).values()
            if isinstance(value, type) and issubclass(value, self.base) and value.__module__ == module.__name__
        )
        method: type[M] = found
        return method

    def options(self, name: str) -> list[str]:
        """The names of a method's settings."""
        method: Any = self.find(name)
        return [field.name for field in dataclasses.fields(method)]

    def create(self, name: str, **options: Any) -> M:
        """The method with this name and these settings."""
        return self._made(name, options) if options or not isinstance(name, str) else _default(self, name)

    def _made(self, name: str, options: dict[str, Any]) -> M:
        method: Any = self.find(name)
        known = self.options(name)
        if unknown := sorted(options.keys() - set(known)):
            hint = f"its options are {', '.join(known)}" if known else "it takes none"
            hint = "weights go with the data, as in Points(coords, weights)" if unknown[0] == "weights" else hint
            raise InputError(f"{self.kind} {name} has no option {unknown[0]!r}; {hint}")
        for field in dataclasses.fields(method):
            if field.type is bool and not isinstance(options.get(field.name, False), bool):
                raise InputError(f"{field.name} must be true or false, not {options[field.name]!r}")
        created: M = method(**options)
        return created


@cache
def _default(registry: Registry[M], name: str) -> M:
    return registry._made(name, {})


CONSTRUCTIONS: Registry[Construction] = Registry("construction", "corebound.algorithms", Construction)
ADVERSARIES: Registry[Adversary] = Registry("adversary", "corebound.adversaries", Adversary)
