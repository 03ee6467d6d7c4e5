"""Clustering coresets with their worst-case error as a proved interval."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corebound.api.building import build as build
    from corebound.api.certifying import certify as certify
    from corebound.api.guaranteeing import guarantee as guarantee
    from corebound.api.sensitivities import sensitivities as sensitivities
    from corebound.api.size_bound import size_lower_bound as size_lower_bound
    from corebound.api.solving import solve as solve
    from corebound.api.streaming import Stream as Stream
    from corebound.certificate import Certificate as Certificate
    from corebound.errors import InputError as InputError
    from corebound.errors import UnprovedError as UnprovedError
    from corebound.errors import UnsupportedError as UnsupportedError
    from corebound.points import Points as Points
    from corebound.pricing import cost as cost
    from corebound.readers import load as load
    from corebound.saving import save as save

# Names load on first use, so that `corebound --help` imports neither numpy nor numba.
_HOMES = {
    "Certificate": "certificate",
    "InputError": "errors",
    "Points": "points",
    "Stream": "api.streaming",
    "UnprovedError": "errors",
    "UnsupportedError": "errors",
    "build": "api.building",
    "certify": "api.certifying",
    "cost": "pricing",
    "guarantee": "api.guaranteeing",
    "load": "readers",
    "save": "saving",
    "sensitivities": "api.sensitivities",
    "size_lower_bound": "api.size_bound",
    "solve": "api.solving",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'corebound' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"corebound.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
