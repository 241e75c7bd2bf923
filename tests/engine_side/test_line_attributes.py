"""The attributes of generalized lines. At 1:100,000, 1 mm on the map is 100 m."""

import json
from itertools import pairwise

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from toys import CRS, shapes_of

import road_selector as rs
from road_selector import engine
from road_selector.jobs import Column, GeneralizeRoads, Roads, SelectRoads
from road_selector.roads.core.arrays import owners
from road_selector.roads.topology.recognition import recognise
from road_selector.schemes import worth_reading


def create_road(lengths, **fields):
    """A straight road with one row for each of `lengths`, in metres."""
    lines = [shapely.LineString([(start, 0), (stop, 0)]) for start, stop in pairwise(np.cumsum([0, *lengths]))]
    return geopandas.GeoDataFrame({"highway": ["primary"] * len(lines)} | fields, geometry=lines, crs=CRS)


def generalize(frame, **options):
    """The lines from west to east."""
    lines = rs.generalize_roads(frame, target_scale=100_000, **options).output
    return lines.iloc[np.argsort(lines.bounds["minx"].to_numpy())]


def list_spans(lines, *names):
    """For each line, its length to 10 m and its values, with None for a missing one."""
    values = lines[list(names)].astype(object)
    return list(zip(lines.length.round(-1), *values.where(values.notna(), None).to_dict("list").values()))


def create_roads(lines, **fields):
    names = worth_reading(fields, with_names=True)
    return Roads(shapes_of(lines), other_fields=[Column.of(name, fields[name]) for name in names])


def test_a_tunnel_does_not_name_the_road():
    names, tunnels = ["Long"] * 30 + ["Short"] + ["Long"] * 30, [None] * 30 + ["yes"] + [None] * 30
    lines = generalize(create_road([150] * 30 + [600] + [150] * 30, name=names, tunnel=tunnels))
    assert list_spans(lines, "name", "sel_name", "tunnel", "sel_level") == [
        (4500, "Long", "Long", None, 0),
        (600, "Short", "Short", "yes", -1),
        (4500, "Long", "Long", None, 0),
    ]


@pytest.mark.parametrize(
    ("field", "values", "output", "expected"),
    [
        *((name, ["A", "B"], "sel_name", ["A", "B"]) for name in ("Name1", "navn", "STT_NAAM", "nom", "FULLNAME")),
        ("ref", ["A 1", None], "sel_route", ["A 1", None]),
        ("ref", ["E6", "0"], "sel_route", ["E6", None]),
        ("bridge", ["F", "T"], "sel_level", [0, 1]),
        ("tunnel", [False, True], "sel_level", [0, -1]),
        ("layer", [None, "2"], "sel_level", [0, 2]),
        ("medium", ["T", "U"], "sel_level", [0, -1]),
        ("road_structure", [None, "Road In Tunnel"], "sel_level", [0, -1]),
        ("other_tags", ['"name"=>"A \\"x\\""', '"name"=>"B"'], "sel_name", ['A "x"', "B"]),
        ("other_tags", ['"ref"=>"B 3"', '"lanes"=>"2"'], "sel_route", ["B 3", None]),
        ("other_tags", [None, '"bridge"=>"viaduct","layer"=>"-1"'], "sel_level", [0, 1]),
        ("names", [{"primary": "A", "rules": None}, '{"primary": "B"}'], "sel_name", ["A", "B"]),
        ("routes", [None, np.array([{"ref": "7"}, {"ref": "36"}])], "sel_route", [None, "36;7"]),
        ("level_rules", ["[]", '[{"value": -2, "between": null}]'], "sel_level", [0, -2]),
        ("road_flags", [[{"values": ["is_link"]}], [{"values": np.array(["is_bridge"])}]], "sel_level", [0, 1]),
    ],
)
def test_a_line_ends_where_an_attribute_changes(field, values, output, expected):
    lines = generalize(create_road([500] * 4, **{field: [values[0]] * 2 + [values[1]] * 2}))
    assert list_spans(lines, output) == [(1000, value) for value in expected]


def test_short_spans_are_absorbed_without_their_values():
    lengths, bridges = [60, 120, 80, 30, 80, 120], ["yes", None, "yes", None, "yes", None]
    names = ["Bridge" if bridge else "Road" for bridge in bridges]
    lines = generalize(create_road(lengths, name=names, bridge=bridges, maxspeed=[30, 50] * 3))
    assert list_spans(lines, "name", "bridge", "sel_level", "maxspeed") == [(490, "Road", None, 0, 50)]


def test_a_long_bridge_of_short_rows_keeps_its_flag():
    road = create_road([1000, 80, 90, 1000], name=["A", "A", "B", "B"], bridge=[None, "yes", "yes", None])
    assert list_spans(generalize(road), "bridge") == [(1000, None), (80, "yes"), (90, "yes"), (1000, None)]


def test_a_name_does_not_spread_over_many_short_spans():
    road = create_road([1000] + [40] * 50, name=["Long", *(f"Street {number}" for number in range(50))])
    lines = generalize(road)
    for name, line in zip(lines["name"], lines.geometry):
        assert line.hausdorff_distance(road.geometry[road["name"] == name].item()) <= 101
    assert len(lines) < 25


def test_a_flyover_keeps_its_flag_when_it_merges_with_the_road_below():
    road = create_road([2000, 100, 600, 100, 2000], bridge=[None, None, "yes", None, None])
    below = shapely.LineString([(2000, 0), (2100, 15), (2700, 15), (2800, 0)])
    for flyover_first in True, False:
        ground = geopandas.GeoDataFrame({"highway": ["primary"]}, geometry=[below], crs=CRS)
        frame = pd.concat([road, ground], ignore_index=True)
        if not flyover_first:  # the straight road is on the ground, and the one beside it is the bridge
            frame["bridge"] = [None] * 5 + ["yes"]
        lines = generalize(frame)
        assert lines.length.sum() == pytest.approx(4800, abs=20)
        assert 550 < lines.length[lines["bridge"] == "yes"].sum() < 850


def test_a_field_that_varies_is_null_unless_one_value_dominates():
    lanes, surfaces = [2] * 20 + [4] * 20 + [4], ["asphalt"] * 40 + ["gravel"]
    lines = generalize(create_road([100] * 40 + [150], lanes=lanes, surface=surfaces, lit=True, code=range(41)))
    assert list_spans(lines, "lanes", "surface", "lit", "code") == [(4150, None, "asphalt", True, None)]
    assert pd.api.types.is_integer_dtype(lines["lanes"])


def test_a_merged_carriageway_counts_toward_the_values():
    north, south = (create_road([3000], maxspeed=speed, name="A") for speed in (50, 80))
    lines = generalize(pd.concat([north, south.set_geometry(south.translate(0, 30))]))
    assert list_spans(lines, "name", "maxspeed") == [(3000, "A", None)]


BRIDGE_RANGE = json.dumps([{"values": ["is_bridge"], "between": [0.1, 0.3]}])


@pytest.mark.parametrize(("direction", "lengths"), [(1, [400, 800, 2800]), (-1, [2800, 800, 400])])
def test_an_overture_range_covers_only_its_part_of_a_row(direction, lengths):
    road = create_road([4000], road_flags=[BRIDGE_RANGE])
    lines = generalize(road if direction == 1 else road.set_geometry(road.reverse()))
    assert list_spans(lines, "sel_level", "road_flags") == list(zip(lengths, [0, 1, 0], [None] * 3))


@pytest.mark.parametrize("split", ["Never", "Always"])
def test_an_overture_range_stays_in_position_in_a_split_layer(split):
    lines = [[(0, 0), (2000, 0), (4000, 0)], [(2000, 0), (2000, 3000)]]
    roads = create_roads(lines, **{"class": ["primary"] * 2, "road_flags": [BRIDGE_RANGE, None]})
    job = SelectRoads(roads, keep_percent=100, target_scale=100_000, split=split, generalized=True)
    table = engine.run(job).tables["GENERALIZED"]
    bridge = table.xy[(table.columns["sel_level"] == 1)[owners(table.offsets)]]
    assert sorted(bridge[:, 0]) == pytest.approx([400, 1200], abs=2)
    assert set(table.sources.row) == {0, 1}


def test_partitioned_runs_give_the_same_spans():
    lines = [[(x, y), (x + 50, y)] for y in range(0, 3000, 1000) for x in range(0, 10_000, 50)]
    names = [f"Road {line[0][1]} {line[0][0] // 2500}" for line in lines]
    bridges = ["yes" if line[0][0] % 500 == 250 or 6000 <= line[0][0] < 6200 else None for line in lines]
    roads = create_roads(lines, highway=["primary"] * len(lines), name=names, bridge=bridges)
    results = []
    for roads.part_size in None, 100:
        table = engine.run(GeneralizeRoads(roads, 100_000)).tables["OUTPUT"]
        lengths = shapely.length(shapely.linestrings(table.xy, indices=owners(table.offsets))).round(-1)
        line_names = table.columns["sel_name"].tolist()
        results.append(sorted(zip(line_names, table.columns["sel_level"], lengths)))
        assert [names[row] for row in table.sources.row] == [line_names[line] for line in table.sources.line]
        assert np.bincount(table.sources.line, table.sources.share) == pytest.approx(1)
    assert results[0] == results[1] and len(results[0]) == 18


def test_flags_give_the_network_its_levels_and_unbuilt_rows():
    flags = [None, *(json.dumps([{"values": [f"is_{flag}"]}]) for flag in ("bridge", "tunnel", "abandoned"))]
    flags += ['[{"values": ["is_bridge", "is_under_construction"]}]', BRIDGE_RANGE, '[{"values": ["is_br']
    fields = {"class": ["primary"] * 7, "road_flags": flags, "routes": ['[{"ref": "36"}]'] + [None] * 6}
    recognition = recognise(create_roads([[(0, y), (100, y)] for y in range(7)], **fields))
    assert recognition.is_road.tolist() == [True, True, True, False, False, True, True]
    assert recognition.roads.level.tolist() == [None, 1, -1, None, 1, None, None]
    assert recognition.roads.route.tolist() == ["36"] + [None] * 6


def test_ids_and_layer_names_are_no_routes_or_levels():
    lines = generalize(create_road([500] * 3, highway=["x"] * 3, ref=[11, 12, 13], layer="roads", level=[1, 2, 3]))
    assert list_spans(lines, "sel_route", "sel_level") == [(1500, None, 0)]


@pytest.mark.parametrize(("field", "no", "yes"), [("BRIDGE", 2, 1), ("structure", "No bridge", "Bridge")])
def test_a_publishers_own_word_for_false_is_no_bridge(field, no, yes):
    lines = generalize(create_road([100] * 30, **{field: [no] * 25 + [yes] * 5}))
    assert list_spans(lines, "sel_level") == [(2500, 0), (500, 1)]


def test_generalized_lines_keep_their_labels_when_generalized_again():
    tags = [f'"name"=>"{name}","ref"=>"B 3","bridge"=>"yes","lanes"=>"{lanes}"' for name in "AB" for lanes in (1, 2)]
    lines = generalize(create_road([500] * 4 + [1000] * 2, other_tags=[*tags, None, None]))
    assert lines["other_tags"].isna().all()
    expected = [(1000, "A", "B 3", 1), (1000, "B", "B 3", 1), (2000, None, None, 0)]
    assert list_spans(lines, "sel_name", "sel_route", "sel_level") == expected
    assert list_spans(generalize(lines), "sel_name", "sel_route", "sel_level") == expected


def test_names_are_read_only_for_generalization():
    samples = {"highway": ["primary"], "name": ["A"]}
    assert "name" not in worth_reading(samples) and "name" in worth_reading(samples, with_names=True)
