"""The meshes (blocks) that roads enclose."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.aliases import Indices, Mask, Metres, Vectors
from ..core.arrays import components, cross, starts_of_runs
from ..core.graph import Graph


@dataclass
class Meshes:
    sides: Indices  # for each line, the mesh on either side
    area: np.ndarray  # for each mesh, in square metres of the plane; not positive for the outside
    perimeter: Metres  # for each mesh


class MeshFinder:
    """Walks round each mesh by always taking the next road at a junction. A flyover fuses the meshes under it."""

    def __init__(self, graph: Graph, heading: Vectors) -> None:
        """`heading` is for each tip, away from its node."""
        self.graph = graph
        node = graph.ends.ravel()
        # The tips, by node and then clockwise: 8 is more than the angles span.
        self.clockwise = np.argsort(node * 8.0 - np.arctan2(heading[:, 1], heading[:, 0]), kind="stable")
        # The shoelace formula: a mesh's area is the sum of what its lines sweep, each entered by one of its tips.
        swept = cross(graph.xy[:-1], np.diff(graph.xy, axis=0))
        swept[graph.offsets[1:-1] - 1] = 0
        swept = np.add.reduceat(swept, graph.offsets[:-1])
        # Snapped ends stop short of their node; close those gaps too.
        swept += cross(graph.node_xy[graph.ends[:, 0]], graph.xy[graph.offsets[:-1]])
        swept += cross(graph.xy[graph.offsets[1:] - 1], graph.node_xy[graph.ends[:, 1]])
        self.swept = np.stack([swept, -swept], axis=1).ravel() / 2

    def meshes(self, mask: Mask) -> Meshes:
        """The meshes of the lines in the mask. Other lines get empty meshes of their own."""
        tip, following = self.corners(mask)
        mesh = components(2 * len(mask), tip ^ 1, following)
        inside = np.repeat(mask, 2)
        perimeter = np.bincount(mesh, np.repeat(self.graph.length, 2))
        return Meshes(mesh.reshape(-1, 2), np.bincount(mesh, self.swept * inside), perimeter)

    def corners(self, mask: Mask) -> tuple[Indices, Indices]:
        """Each tip of the lines in the mask, and the next one clockwise, whose mesh has the corner between them."""
        tip = self.clockwise[mask[self.clockwise // 2]]
        first = starts_of_runs(self.graph.ends.ravel()[tip])
        following = np.roll(tip, -1)
        following[np.roll(first, -1)] = tip[first]
        return tip, following
