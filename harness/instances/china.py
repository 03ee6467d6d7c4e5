"""The colours of a photograph."""

from dataclasses import dataclass

from corebound import checks
from corebound.harness.instances import Instance
from corebound.harness.instances._shipped import leading_columns
from corebound.points import Points


@dataclass(frozen=True)
class China(Instance):
    """Red, green and blue of 65,536 pixels of a photograph: many ties."""

    d: int = 3

    def __post_init__(self) -> None:
        checks.whole("d", self.d, most=3)

    def make(self, seed: int) -> Points:
        return leading_columns("china-rgb.npy", ("red", "green", "blue")[: self.d])
