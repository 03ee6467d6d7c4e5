"""Where the paper puts the centres of one group, about the group's origin.

A group is a pair of coordinates and weights. Each function returns its options as an (options, centres, d) array.
"""

import numpy as np
from scipy.linalg import hadamard

from corebound.checks import Floats

Group = tuple[Floats, Floats]


def one_centre(data: Group, summary: Group, z: float) -> Floats:
    """Theorem C.1: the origin, and a unit step from it along, or against, the weight that the summary moved."""
    moved = _unit(summary[1] @ summary[0] - data[1] @ data[0])
    return np.array([0 * moved, moved, -moved])[:, None, :]


def two_centres(data: Group, summary: Group, z: float) -> Floats:
    """Theorem D.3 and Appendix E: a direction that both sets miss, the summary's own direction, then Hadamard rows."""
    members, d = data[0].shape
    coords, weights = summary
    options = np.zeros((members + 2, 2, d))
    # The direction beyond the data's axes that the summary uses least: orthogonal to it whenever there is room.
    spare = np.clip(coords[:, members + 1 :], -1e100, 1e100)
    options[0, :, members + 1 :] = (
        np.linalg.eigh(spare.T @ spare)[1][:, 0] if spare.any() else np.eye(1, spare.shape[1])
    )
    # Each vector is added with the sign that lengthens the sum, so its squared length is at least the sum of theirs.
    total = np.zeros(d - 1)
    for vector in coords[:, 1:] * (weights * ((coords * coords).sum(axis=1) + 1) ** (z / 2 - 1))[:, None]:
        total += vector if vector @ total >= 0 else -vector
    options[1, 0, 1:] = _unit(total)
    options[2:, 0, 1 : members + 1] = hadamard(members) / np.sqrt(members)
    options[1:, 1] = -options[1:, 0]
    return options


def _unit(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) or 1.0)
