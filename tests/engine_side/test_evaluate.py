import json

import numpy as np
import pytest
import shapely
from sklearn import metrics as reference
from toys import grid, roads_of, shapes_of

from road_selector import engine
from road_selector.jobs import EVALUATION_FIGURES, Column, Evaluate, Expert, Refusal


def evaluate(lines, keep, labels, score=None, area=None, **options):
    return engine.run(
        Evaluate(
            roads_of(lines, **options),
            Column.of("keep", keep),
            labels if isinstance(labels, Expert) else Column.of("label", labels),
            None if score is None else Column.of("score", score),
            None if area is None else shapes_of([area], **options),
        )
    )


def road(blocks):
    return [[(1000 * i, 0), (1000 * (i + 1), 0)] for i in range(blocks)]


@pytest.mark.parametrize("seed", range(3))
def test_figures_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    km = random.uniform(0.1, 3, 200)
    truth = random.random(200) < 0.4
    score = truth * 0.3 + random.random(200) * 0.7
    keep = score > 0.5
    lines = [[(0, 100 * i), (1000 * length, 100 * i)] for i, length in enumerate(km)]
    figures = evaluate(lines, keep.tolist(), truth.tolist(), score.tolist()).figures
    assert sorted(json.loads(json.dumps(figures, allow_nan=False))) == sorted(EVALUATION_FIGURES)
    for rates, counts, weight in [("", "", None), ("_LENGTH", "_KM", km)]:
        for name in ("ACCURACY", "PRECISION", "RECALL", "F1"):
            expected = getattr(reference, f"{name.lower()}_score")(truth, keep, sample_weight=weight)
            assert figures[name + rates] == pytest.approx(expected)
        assert figures["AUC" + rates] == pytest.approx(reference.roc_auc_score(truth, score, sample_weight=weight))
        matrix = reference.confusion_matrix(truth, keep, sample_weight=weight)
        assert [figures[name + counts] for name in ("TN", "FP", "FN", "TP")] == pytest.approx(matrix.ravel())


def test_each_row_gets_its_outcome_or_none():
    lines = [*road(6), None, [(5, 5), (5, 5)]]
    result = evaluate(lines, ["yes", "Yes", "no", False, 1, None, 1, 1], [1, 0, 1.0, "0", None, 1, 1, 1])
    assert result.columns["sel_result"].tolist() == ["TP", "FP", "FN", "TN", None, None, None, None]
    assert result.figures["ACCURACY"] == 0.5


def test_an_expert_layer_gives_the_labels():
    lines = [*road(3), [(1000, 0), (1000, 800)], [(2000, 0), (2000, -800)]]
    result = evaluate(lines, [1, 0, 1, 1, 0], Expert(shapes_of([[(0, 30), (3000, -30)]])))
    assert result.columns["sel_result"].tolist() == ["TP", "FN", "TP", "FP", "TN"]
    counts = [result.figures[name] for name in ("PIECES", "DEAD_ENDS", "EXPERT_PIECES", "EXPERT_DEAD_ENDS")]
    assert counts == [2, 4, 1, 2]


def test_twins_count_once_in_length():
    figures = evaluate([*road(2), road(1)[0][::-1]], [1, 0, 1], [1, 1, 1]).figures
    assert figures["TP"] == 2
    assert [figures[name] for name in ("TP_KM", "KEPT_KM", "ACCURACY_LENGTH")] == pytest.approx([1, 1, 0.5])


def test_an_area_limits_the_roads_and_its_edge_makes_no_dead_ends():
    result = evaluate(road(6), [1] * 5 + [0], [1] * 6, area=shapely.box(1900, -500, 3900, 500))
    assert result.columns["sel_result"].tolist() == [None, None, "TP", "TP", None, None]
    assert [result.figures[name] for name in ("PIECES", "DEAD_ENDS", "EXPERT_DEAD_ENDS")] == [1, 0, 0]
    assert result.figures["DENSITY"] == pytest.approx(1, 1e-4)


def test_unknown_roads_make_no_dead_ends_or_pieces():
    figures = evaluate(road(5), [1] * 5, [1, 1, None, 1, 1]).figures
    assert [figures[name] for name in ("PIECES", "EXPERT_PIECES", "DEAD_ENDS", "EXPERT_DEAD_ENDS")] == [1, 1, 2, 2]


def test_density_is_over_the_hull_without_an_area():
    figures = evaluate(grid(3), [1] * 6 + [0] * 6, [1] * 12).figures
    assert (figures["DENSITY"], figures["EXPERT_DENSITY"]) == pytest.approx((1.5, 3), 1e-4)


@pytest.mark.parametrize("west", [10, 179.5])
def test_density_is_per_true_square_kilometre(west):
    area = shapely.box(west, 60, west + 1, 61).difference(shapely.box(west + 0.5, 60.25, west + 0.75, 60.75))
    figures = evaluate([[(west + 0.1, 60.1), (west + 0.2, 60.9)]], [1], [1], area=area, crs="EPSG:4326").figures
    assert figures["KEPT_KM"] / figures["DENSITY"] == pytest.approx(6123.1 * 7 / 8, 1e-3)


def test_undefined_figures_are_none():
    figures = evaluate(road(2), [0, 0], [0, 0], [0.1, 0.2]).figures
    assert [figures[name] for name in ("AUC", "PRECISION", "RECALL", "F1", "DENSITY")] == [None] * 5
    assert evaluate(road(2), [1, 0], [1, 0]).figures["AUC"] is None


@pytest.mark.parametrize(
    ("keep", "labels", "area", "cause"),
    [
        ([1, 2], [1, 0], None, 'holds the value "2"'),
        ([None, None], [1, 0], None, "is empty on every road"),
        ([1, 0], [None, None], None, "has a label"),
        ([1, 0], [1, 0], shapely.box(0, 5000, 100, 6000), "holds none of the roads"),
    ],
)
def test_refusals(keep, labels, area, cause):
    with pytest.raises(Refusal, match=cause):
        evaluate(road(2), keep, labels, area=area)
