"""The world's cities, from GeoNames."""

from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.harness.instances import Instance
from corebound.harness.instances._shipped import DATA
from corebound.points import Points


@dataclass(frozen=True)
class Cities(Instance):
    """34,006 GeoNames cities, weighted by population: longitude, and with d=2 latitude too."""

    d: int = 1
    weighted: bool = True

    def __post_init__(self) -> None:
        checks.whole("d", self.d, most=2)

    def make(self, seed: int) -> Points:
        with (DATA / "cities15000.csv").open(encoding="utf-8") as file:
            table = np.loadtxt(file, delimiter=",", quotechar='"', comments=None, skiprows=1, usecols=(1, 2, 3))
        return Points(table[:, : self.d], table[:, 2] if self.weighted else None, columns=("lon", "lat")[: self.d])
