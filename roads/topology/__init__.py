"""Lines, their junctions, the network, its dual graph, strokes and meshes."""
