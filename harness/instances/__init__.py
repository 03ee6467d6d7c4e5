"""Instances: the module `name` holds the instance `name`. Modules that start with `_` are shared parts."""

from abc import abstractmethod

from corebound.methods import Method
from corebound.points import Points
from corebound.registry import Registry


class Instance(Method):
    """A point set to summarise. Subclasses are frozen dataclasses of settings."""

    @abstractmethod
    def make(self, seed: int) -> Points:
        """The points. The same settings and seed give the same points."""


INSTANCES: Registry[Instance] = Registry("instance", __name__, Instance)
