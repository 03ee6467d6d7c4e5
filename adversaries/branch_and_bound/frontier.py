"""A frontier is a list of a tree's sources that holds each of its points once, alone or in a node.

Searches choose frontiers, by a walk from the root. Bounds take any, once they have checked it.
"""

from corebound.adversaries.branch_and_bound.tree import CHILD, NEXT, START, STOP, MomentTree
from corebound.checks import Ints
from corebound.numerics.jit import inlined, kernel


@kernel
def require_frontier(tree: MomentTree, frontier: Ints) -> None:
    """In the tree's order of points, each source must start where the last one stopped."""
    n, reached = len(tree.sources) - len(tree.spans), 0
    for source in frontier:
        if n <= source < len(tree.sources) and tree.spans[source - n, START] == reached:
            reached = tree.spans[source - n, STOP]
        else:
            reached = reached + 1 if 0 <= source == reached < n else -1
    if reached != n:
        raise AssertionError("bug: a frontier does not hold each point once")


@inlined
def root(tree: MomentTree) -> int:
    """Where a walk starts. It ends at -1."""
    return 0 if len(tree.spans) else -1


@inlined
def visit(tree: MomentTree, node: int, opened: bool, frontier: Ints, length: int) -> tuple[int, int]:
    """One step of a walk: the next node, and the frontier's length once this one is opened or added to it."""
    if not opened:
        frontier[length] = len(tree.sources) - len(tree.spans) + node
        return tree.spans[node, NEXT], length + 1
    if tree.spans[node, CHILD]:
        return tree.spans[node, CHILD], length
    for point in range(tree.spans[node, START], tree.spans[node, STOP]):
        frontier[length], length = point, length + 1
    return tree.spans[node, NEXT], length
