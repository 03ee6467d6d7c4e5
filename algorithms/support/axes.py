"""The principal axes of a block. Cheap queries differ mostly along those, so the fit sees them stretched."""

import math

import numpy as np

from corebound.checks import Floats
from corebound.numerics.products import squared_lengths

_FLAT, _TOP = 3e-3, 0.1  # An axis is stretched by a power of its share of the variance, where that lies between these.
_FOCUS = 1.7  # An axis regains variance by this power of the share that it lost.


class Axes:
    """Those of the `candidates` along which the points, centred and of unit variance, are not flat."""

    def __init__(self, coords: Floats, shares: Floats, candidates: Floats, stretch: float) -> None:
        self.axes = candidates[shares @ np.square(coords @ candidates.T) > _FLAT]
        self.spectrum = self._spectrum(coords, shares)
        self.factors = (np.minimum(self.spectrum[:-1], _TOP) / _FLAT) ** stretch

    def stretched(self, coords: Floats, power: int = 1) -> Floats:
        return self._scaled(coords, self.factors**power, 1)

    def restored(self, places: Floats, shares: Floats, slight: float) -> Floats:
        """Centred places, with the variance that they lack given back to the axes that lost most of theirs.

        A loss below `slight` is made good only in part: the scaling would shift more cost than it restores.
        """
        kept = self._spectrum(places, shares)
        if (loss := 1 - kept.sum()) <= 0:
            return places / math.sqrt(kept.sum())
        if loss > 0.75:  # Too few places cannot stand for the variance.
            return places
        needs = np.maximum(1 - kept / self.spectrum, 0) ** _FOCUS + 1e-30
        factors = np.minimum(np.sqrt(1 + loss * loss / max(slight, loss) * needs / (kept @ needs)), 2)
        return self._scaled(places, factors[:-1], factors[-1])

    def _scaled(self, coords: Floats, along: Floats, across: float) -> Floats:
        scaled: Floats = across * coords + (coords @ self.axes.T * (along - across)) @ self.axes
        return scaled

    def _spectrum(self, coords: Floats, shares: Floats) -> Floats:
        """The variance along each axis, and then that which is left."""
        along = shares @ np.square(coords @ self.axes.T)
        spectrum: Floats = np.append(along, shares @ squared_lengths(coords) - along.sum())
        return spectrum.clip(min=1e-12)
