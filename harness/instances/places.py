"""Populated places, from GeoNames."""

from dataclasses import dataclass

from corebound import checks
from corebound.harness.instances import Instance
from corebound.harness.instances._shipped import leading_columns
from corebound.points import Points


@dataclass(frozen=True)
class Places(Instance):
    """Longitude and latitude of 65,536 GeoNames places, unweighted."""

    d: int = 2

    def __post_init__(self) -> None:
        checks.whole("d", self.d, most=2)

    def make(self, seed: int) -> Points:
        return leading_columns("cities-lonlat.npy", ("lon", "lat")[: self.d])
