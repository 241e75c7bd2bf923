"""The selection, from scores that the tests choose."""

import numpy as np
import pytest
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from toys import Log, country, grid, roads_of, shapes_of

from road_selector import engine
from road_selector.engine.preparation import PreparedRoads
from road_selector.engine.ranking import Scores
from road_selector.engine.selecting import select
from road_selector.jobs import Column, Refusal, SelectRoads


def run(lines, scores, log=None, backbone=None, **options):
    prepared = PreparedRoads.of(
        roads_of(lines, range(len(lines))), Log()
    )  # a class for each line keeps their scores apart
    score = prepared.network.chain_mean(prepared.network.edge_mean(np.array(scores, float)))
    result = select(
        SelectRoads(prepared.roads, **options),
        prepared,
        Scores(score, backbone and backbone(prepared.network.chains)),
        log or Log(),
    )
    return result.columns | result.figures


def pieces(lines, chosen):
    """For each vertex of the chosen lines, its connected piece. Shares no code with the engine."""
    parts = shapely.get_parts(
        [shapely.LineString(line) if isinstance(line, list) else line for line, on in zip(lines, chosen) if on] or None
    )
    xy, part = shapely.get_coordinates(parts, return_index=True)
    if not len(xy):
        return {}
    places, vertex = np.unique(xy, axis=0, return_inverse=True)
    joined = part[1:] == part[:-1]
    graph = coo_array((np.ones(joined.sum()), (vertex[:-1][joined], vertex[1:][joined])), (len(places),) * 2)
    return dict(zip(map(tuple, places), connected_components(graph, directed=False)[1]))


def random_layer(generator):
    """Streets with gaps, as single blocks, unsplit ways, multipart rows and twins."""
    lines = [line for line in grid(generator.integers(3, 10)) if generator.random() < 0.7] + [
        [(0, -5000), (900, -5000)]
    ]
    generator.shuffle(lines)
    rows = []
    while lines:
        line, kind = lines.pop(), generator.random()
        while (
            kind < 0.3 and (onward := [other for other in lines if other[0] == line[-1]]) and generator.random() < 0.8
        ):
            lines.remove(onward[0])
            line = line + onward[0][1:]
        rows.append(shapely.MultiLineString([line, lines.pop()]) if kind > 0.92 and lines else line)
        if 0.3 < kind < 0.36:
            rows.append(line[::-1])
    return rows


@pytest.mark.parametrize("seed", range(150))
def test_every_cut_is_one_piece_in_each_part_and_obeys_the_rules(seed):
    generator = np.random.default_rng(seed)
    lines = random_layer(generator)
    scores = generator.random(len(lines)).round(generator.integers(1, 4))
    rule = generator.choice(3, len(lines), p=[0.9, 0.05, 0.05]) * (seed % 3 > 0)
    always, never = rule == 1, (rule == 2) & (seed % 3 == 2)
    log, scale = Log(), {"target_scale": 800_000} if seed % 4 == 0 else {}
    backbone = (lambda chains: generator.random(len(chains))) if seed % 2 else None
    found = run(lines, scores, log, backbone, always_keep=always, never_keep=never, keep_percent=50, **scale)
    rank = found["sel_rank"]
    assert (found["sel_keep"] == (rank <= 50)).all()
    assert (rank[always] == 0).all()
    assert np.isnan(rank[never]).all()
    if not never.any() and not scale:
        assert (rank <= 100).all()
    part = pieces(lines, rank >= 0 if "impossible" in log.warnings else np.ones(len(lines)))
    for cut in np.unique(rank[rank >= 0]):
        piece = pieces(lines, rank <= cut)
        assert len({part[place] for place in piece}) == len(set(piece.values()))


@pytest.mark.parametrize("percent", [3, 10, 25, 50, 75, 100])
def test_the_amount_is_met_and_is_a_cut_of_the_rank(percent):
    lines, _, kept = country(2, 40)
    scores = 0.5 * np.array(kept) + np.random.default_rng(0).uniform(0, 0.5, len(lines))
    found = run(lines, scores, keep_percent=percent)
    assert 100 * np.average(found["sel_keep"], weights=shapely.length(lines)) == pytest.approx(percent, abs=1)
    assert found["KEPT_PERCENT"] == pytest.approx(percent, abs=1)
    assert (found["sel_keep"] == (run(lines, scores)["sel_rank"] <= percent)).all()


def street(y, blocks=8):
    return [[(x * 1000, y), (x * 1000 + 1000, y)] for x in range(blocks)]


def scored(lines, good):
    return [0.95 if line in good else 0.05 for line in lines]


def test_a_gap_in_a_route_is_closed_and_a_far_fragment_dropped():
    dead_ends, far = [[(-1000, 1000), (0, 1000)], [(8000, 1000), (9000, 1000)]], [(4000, 7000), (5000, 7000)]
    lines, route = grid(9) + dead_ends, street(1000) + dead_ends
    scores = scored(lines, [*route[:4], *route[5:], far])
    scores[lines.index(route[4])] = 0.01  # weaker than every way round it
    found = run(lines, scores, keep_percent=100 * 10 / len(lines))
    assert [line for line, keep in zip(lines, found["sel_keep"]) if keep] == route
    why = found["sel_why"].tolist()
    assert (why[lines.index(route[4])], why[lines.index(far)], why[lines.index(route[0])]) == (
        "link",
        "fragment",
        "model",
    )


def test_far_below_the_experts_amount_the_backbone_decides():
    lines, scores = grid(9), np.random.default_rng(0).uniform(0.9, 1, 144)

    def along_the_middle(chains):
        return np.abs(chains.midpoints[:, 1] - np.median(chains.midpoints[:, 1])) < 100

    found = run(lines, scores, backbone=along_the_middle, keep_percent=100 * 8 / 144)
    assert sum(found["sel_keep"][lines.index(line)] for line in street(4000)) >= 7


def test_without_connecting_the_score_decides():
    scores = np.random.default_rng(0).random(len(grid(5)))
    assert (run(grid(5), scores, connect=False)["sel_keep"] == (scores >= 0.5)).all()


RING = [[(0, 0), (4000, 0)], [(4000, 0), (4000, 4000), (0, 4000)], [(0, 4000), (0, 0)]]


def test_a_stub_goes_and_a_real_dead_end_stays():
    stub, rest, dead_end = [(0, 0), (200, 200)], [(200, 200), (4000, 0)], [(4000, 0), (4300, 0)]
    found = run([*RING, stub, rest, dead_end], [0.9, 0.9, 0.9, 0.95, 0.05, 0.95])
    assert found["sel_keep"].tolist() == [1, 1, 1, 0, 0, 1]


def test_dead_ends_too_short_for_the_scale_go():
    lines = [*RING, [(4000, 0), (4300, 0)], [(0, 0), (-2000, 0)]]
    assert run(lines, [0.9] * 5, keep_percent=100, target_scale=250_000)["sel_keep"].tolist() == [1, 1, 1, 0, 1]


def test_the_radical_law_and_zoom_levels():
    lines, _, _ = country(3)
    scores = np.random.default_rng(0).random(len(lines))
    scales = {"source_scale": 10_000, "target_scale": 40_000}
    assert run(lines, scores, **scales)["KEPT_PERCENT"] == pytest.approx(50, abs=1)
    assert run(lines, scores, **scales, exponent=1)["KEPT_PERCENT"] == pytest.approx(25, abs=1)
    found = run(lines, scores, **scales, keep_percent=70, min_zoom=True)
    assert found["KEPT_PERCENT"] == pytest.approx(70, abs=1)
    # Zoom 13 is 1:48,258 at 45 degrees north.
    assert ((found["sel_zoom"] <= 13) == (found["sel_rank"] <= 100 * (10_000 / 48_258) ** 0.5)).all()


def test_roads_that_leave_the_sheet_are_connected_beyond_it():
    lines, good = grid(9), street(1000) + street(7000)
    options = {"keep_percent": 100 * 16 / len(lines)}
    found = run(lines, scored(lines, good), boundary=shapes_of([shapely.box(0, -500, 8000, 8500)]), **options)
    assert [line for line, keep in zip(lines, found["sel_keep"]) if keep] == good
    assert len(set(pieces(lines, run(lines, scored(lines, good), **options)["sel_keep"]).values())) == 1


def test_a_place_is_linked_by_the_short_way():
    lines = grid(9)
    scores = np.array(scored(lines, street(0))) + np.random.default_rng(0).uniform(0, 0.02, len(lines))
    found = run(lines, scores, places=shapes_of([shapely.Point(4020, 3500)]), keep_percent=100 * 12 / len(lines))
    assert found["sel_why"].tolist()[lines.index([(4000, 3000), (4000, 4000)])] == "place"
    assert all(found["sel_keep"][lines.index([(4000, y), (4000, y + 1000)])] for y in range(0, 4000, 1000))


def test_corrections_win_over_rules():
    everything, lock = np.ones(3, bool), Column.of("sel_lock", [0, None, 1])
    assert run(RING, [0.5] * 3, always_keep=everything, lock=lock)["sel_keep"].tolist() == [0, 1, 1]
    assert run(RING, [0.5] * 3, never_keep=everything, lock=lock)["sel_keep"].tolist() == [0, 0, 1]
    assert run(RING, [0.5] * 3, never_keep=everything)["KEPT_COUNT"] == 0
    with pytest.raises(Refusal, match="is 0 on every road"):
        run(RING, [0.5] * 3, lock=Column.of("sel_lock", [0] * 3))
    with pytest.raises(Refusal, match="both always and never kept: row 1"):
        engine.run(SelectRoads(roads_of(RING), always_keep=everything, never_keep=everything))


def test_the_log_says_where_rules_break_the_network_and_when_they_force_a_miss():
    log, at = Log(), np.arange(5)
    found = run(street(0, 5), [0.5] * 5, log, always_keep=at % 4 == 0, never_keep=at == 2, keep_percent=10)
    assert found["sel_keep"].tolist() == [1, 0, 0, 0, 1]
    assert "Connection is impossible" in log.warnings
    assert " at 4000, 0" in log.warnings or " at 0, 0" in log.warnings
    assert "the rules force more" in log.warnings


@pytest.mark.parametrize("seed", range(10))
def test_a_roundabout_stays_whole(seed):
    rim = [(20 * np.cos(angle), 20 * np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 16, endpoint=False)]
    arcs = [(rim + rim)[i : i + 5] for i in range(0, 16, 4)]
    arms = [[arc[0], (arc[0][0] * 50, arc[0][1] * 50)] for arc in arcs]
    rank = run(arcs + arms, np.random.default_rng(seed).random(8))["sel_rank"]
    assert len(set(rank[:4])) == 1


@pytest.mark.parametrize("seed", range(10))
def test_a_divided_road_has_one_decision(seed):
    rungs = [[(x, 0), (x, 15)] for x in range(0, 9000, 1000)]
    prepared = PreparedRoads.of(roads_of(street(0) + street(15) + rungs, ["dual"] * 16 + ["rung"] * 9), Log())
    scores = np.append(np.random.default_rng(seed).uniform(0.6, 0.9, 16), [0.5] * 9)
    score = prepared.network.chain_mean(prepared.network.edge_mean(scores))
    sides = select(SelectRoads(prepared.roads), prepared, Scores(score), Log()).columns["sel_rank"][:16].reshape(2, 8)
    assert (sides[0] == sides[1]).all()
