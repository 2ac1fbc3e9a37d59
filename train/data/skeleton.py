"""The shape of a cloud of rows: a few evenly spread ones, and the shortest paths that join them.

Reading between neighbouring rows is ordinary interpolation, however far apart they are. The middles of those paths are
therefore as good as rows, and they keep two levels of an input from looking like a relation.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from cauchynet.runtime.arrays import Floats

MOST_JOINTS = 256
SAME_PLACE = 0.15  # rows this near on the [-1, 1] scale count as one


class Skeleton(NamedTuple):
    joints: Floats  # [j, m]: some of the rows
    bridges: Floats  # [j - 1, m]: the middle of each edge of the joints' minimum spanning tree
    lengths: Floats  # of those edges

    @property
    def clusters(self) -> int | None:
        """How many places the rows are in; None if they are too many to count."""
        return len(self.joints) if len(self.joints) < MOST_JOINTS else None


def skeleton_of(z: Floats) -> Skeleton:
    """Each joint is the row of z [n, m] that is farthest from the joints before it."""
    squares = np.einsum("ij,ij->i", z, z)
    chosen, nearest = [int(squares.argmax())], np.full(len(z), np.inf)
    while len(chosen) < MOST_JOINTS:
        nearest = np.minimum(nearest, squares - 2 * (z @ z[chosen[-1]]) + squares[chosen[-1]])
        if nearest.max() < SAME_PLACE**2:
            break
        chosen.append(int(nearest.argmax()))
    joints = z[chosen]
    tree = minimum_spanning_tree(squareform(pdist(joints))).tocoo()
    return Skeleton(joints, (joints[tree.row] + joints[tree.col]) / 2, tree.data)
