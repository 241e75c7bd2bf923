"""Road networks as arrays: topology, strokes, features, matching, ordering and metrics. No torch."""
