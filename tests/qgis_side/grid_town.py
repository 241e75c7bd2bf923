"""A small grid of streets and its places, written as GeoJSON, whose feature ids start at 0."""

import json

_STEPS = (0.003, 0.0018)  # degrees of longitude and latitude, about 200 m


def get_node(column, row):
    return [round(10.2 + column * _STEPS[0], 7), round(54.3 + row * _STEPS[1], 7)]


def write_features(path, geometry_type, rows):
    features = [
        {"type": "Feature", "properties": properties, "geometry": {"type": geometry_type, "coordinates": coordinates}}
        for properties, coordinates in rows
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def write_town(path, size=6):
    """Write `size` by `size` blocks. The field "road" numbers the features from 0."""
    rows = []
    for direction in 1, -1:
        for street in range(size + 1):
            highway = {1: "tertiary", 3: "primary"}.get(street % 4, "residential")
            for block in range(size):
                line = [get_node(*(along, street)[::direction]) for along in (block, block + 1)]
                rows.append(({"road": len(rows), "highway": highway}, line))
    return write_features(path, "LineString", rows)


def write_places(path, count=6):
    nodes = [(5.5, 5), (0.5, 4), (0.5, 0), (2.5, 6), (4.5, 0), (6, 2.5)][:count]
    rows = [({"population": 90_000 // 5**rank}, get_node(*node)) for rank, node in enumerate(nodes)]
    return write_features(path, "Point", rows)
