"""What an array holds. What indexes it is said where it is declared, as "for each chain"."""

import numpy as np

Mask = np.ndarray  # booleans
Indices = np.ndarray  # whole numbers that index another array
Offsets = np.ndarray  # one more than there are groups: group i holds the items `offsets[i]:offsets[i + 1]`
Metres = np.ndarray  # lengths on the ground
Points = np.ndarray  # rows of x and y, in metres of the projection's plane
Vectors = np.ndarray  # the last axis holds each vector's components
