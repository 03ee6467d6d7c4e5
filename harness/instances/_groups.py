"""What the two instances of Theorem 3.3 share."""

import numpy as np

from corebound import checks
from corebound.points import Points

_SPACING = 1000.0  # So wide that a centre near one group serves no other.


def basis_groups(groups: int, members: int, d: int) -> Points:
    """In d + 1 dimensions, group j is the points j * spacing * e_0 + e_i for i from 1 to `members`."""
    checks.fits_memory("the instance", 24 * groups * members * (d + 1))
    offsets = np.repeat(np.arange(1, groups + 1) * _SPACING, members)
    return Points(np.column_stack([offsets, np.tile(np.eye(members, d), (groups, 1))]))
