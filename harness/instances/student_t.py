"""Student's t law."""

from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.checks import Floats
from corebound.harness.instances._law import Law


@dataclass(frozen=True)
class StudentT(Law):
    """Student's t with `df` degrees of freedom, the same in every direction: heavy tails."""

    df: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.real("df", self.df, 0.1, 1e6)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_normal(shape) / np.sqrt(rng.chisquare(self.df, (self.n, 1)) / self.df)
