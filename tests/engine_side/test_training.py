import numpy as np
import pytest
import shapely
from toys import Log, country, roads_of, shapes_of

from road_selector import engine
from road_selector.engine.labelled_roads import LabelledRoads
from road_selector.jobs import (
    Column,
    CompareModels,
    DescribeModel,
    Expert,
    Refusal,
    SelectRoads,
    Settings,
    TrainSelector,
)
from road_selector.models import model_file

QUICK = Settings(epochs=3)


def job_for(land, labels=None, **options):
    lines, classes, kept = land
    return TrainSelector(
        roads_of(lines, classes), Column.of("kept", kept if labels is None else labels), **{"report": False} | options
    )


def saved(job, folder):
    (folder / "model.roadmodel").write_bytes(engine.run(job).model)
    return str(folder / "model.roadmodel")


def accuracy_elsewhere(model, with_classes=True):
    lines, classes, kept = country(seed=2)
    found = engine.run(SelectRoads(roads_of(lines, classes if with_classes else None), model))
    return np.mean(found.columns["sel_keep"] == kept)


def test_a_model_beats_the_class_rule_in_another_area(trained):
    _, classes, kept = country(seed=2)
    assert np.mean((np.array(classes) == "main") == kept) < 0.75
    assert accuracy_elsewhere(trained) > 0.9


def test_it_learns_from_an_expert_layer_with_no_class_field(land, tmp_path):
    lines, _, kept = land
    expert = Expert(shapes_of([shapely.transform(line, lambda xy: xy + 30) for line, keep in zip(lines, kept) if keep]))
    assert accuracy_elsewhere(saved(TrainSelector(roads_of(lines), expert), tmp_path), with_classes=False) > 0.9


@pytest.mark.parametrize("start", [None, "bundled", "trained"])
def test_it_learns_from_a_few_labels(land, trained, start, tmp_path):
    few = [label if i % 5 == 0 else None for i, label in enumerate(land[2])]
    assert (
        accuracy_elsewhere(saved(job_for(land, few, start_model=trained if start == "trained" else start), tmp_path))
        > 0.85
    )


def test_the_bundled_scores_are_chances_on_a_map_of_its_own_amount(land):
    roads, length = roads_of(*land[:2]), shapely.length(land[0])
    default, fewer = (engine.run(SelectRoads(roads, keep_percent=percent)).columns for percent in (None, 10))
    assert np.average(default["sel_score"], weights=length) == pytest.approx(0.4, abs=0.002)
    assert np.mean((default["sel_score"] > 0.5) == default["sel_keep"]) > 0.85
    assert (default["sel_score"] == fewer["sel_score"]).all()


def test_a_start_model_is_where_training_starts(land, trained, tmp_path):
    start = model_file.read(trained).members[0]["encoder.weight"]
    jobs = (job_for(land, settings=Settings(epochs=1, seed=9), start_model=model) for model in (None, trained))
    fresh, adapted = (model_file.read(saved(job, tmp_path)).members[0]["encoder.weight"] for job in jobs)
    assert np.abs(adapted - start).max() < 0.01 < np.abs(fresh - start).max()


def test_the_seed_decides_the_model(land):
    one, again, other = (engine.run(job_for(land, settings=Settings(epochs=3, seed=seed))).model for seed in (4, 4, 5))
    assert one == again != other


def test_labels_in_the_test_area_are_never_seen(land):
    area = shapely.box(-999, -999, 9500, 30_000)
    flipped = np.where(shapely.intersects(area, land[0]), 1 - np.array(land[2]), land[2]).tolist()
    one, other = (
        engine.run(job_for(land, labels, settings=QUICK, test_area=shapes_of([area]))) for labels in (land[2], flipped)
    )
    assert one.model == other.model


def test_validation_is_on_blocks(land):
    lessons = LabelledRoads.of(job_for(land), Log())
    one, other = lessons.prepared.dual.edges()[0].T
    assert np.mean(lessons.fold[one] == lessons.fold[other]) > 0.75  # scattered folds would give 0.2
    assert np.ptp(np.bincount(lessons.fold)) < 5


def test_a_numeric_field_can_decide(land, tmp_path):
    traffic = np.random.default_rng(0).integers(0, 2000, len(land[0]))
    job = job_for(land, (traffic > 1000).tolist())
    job.roads.numbers = [Column.of("traffic", [None, *traffic[1:].tolist()])]
    path = saved(job, tmp_path)
    assert model_file.read(path).validation["AUC"] > 0.9
    assert engine.run(DescribeModel(path)).figures == {
        "CLASS_FIELDS": ["class"],
        "ROUTE_FIELD": None,
        "NUMERIC_FIELDS": ["traffic"],
        "READS_PLACES": False,
        "PLACE_WEIGHT": None,
    }


def test_unseen_classes_are_borne_unless_they_are_most(land, trained):
    lines, classes, kept = land
    log, some = Log(), ["new" if i % 10 == 0 else name for i, name in enumerate(classes)]
    assert np.mean(engine.run(SelectRoads(roads_of(lines, some), trained), log).columns["sel_keep"] == kept) > 0.8
    assert "never seen: new" in log.warnings
    with pytest.raises(Refusal, match="never seen"):
        engine.run(SelectRoads(roads_of(lines, ["x"] * len(lines)), trained))
    with pytest.raises(Refusal, match="reads the class fields class"):
        engine.run(SelectRoads(roads_of(lines), trained))


@pytest.mark.parametrize(
    ("names", "order", "words"),
    [
        ({"main": "A", "minor": "B"}, [], "its direction inferred: a > b"),
        ({"main": 1, "minor": 2.0}, ["2", "1"], "as given: 2 > 1"),
        ({"main": "track", "minor": "primary_link"}, [], "that of OpenStreetMap: primary_link > track"),
    ],
)
def test_the_bundled_model_reads_class_as_an_order(land, names, order, words):
    lines, classes, _ = land
    log, is_main = Log(), np.array(classes) == "main"
    score = engine.run(SelectRoads(roads_of(lines, [names[name] for name in classes]), class_order=order), log).columns[
        "sel_score"
    ]
    assert words in log.text
    assert (score[is_main].mean() > score[~is_main].mean()) == ("inferred" in words)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"settings": Settings(layers=1000)}, "layers = 1000"),
        ({"settings": Settings("Paper", width=30)}, "among 4 heads"),
        ({"settings": Settings("Paper", "SAGE-LSTM", "Dense", 64, 2048)}, "GB of memory"),
        ({"settings": Settings(width=8), "start_model": "bundled"}, "keeps its own"),
        ({"test_area": shapes_of([shapely.box(-1e5, -1e5, 1e5, 1e5)])}, "0 kept and 0 dropped"),
    ],
)
def test_refusals(land, options, words):
    with pytest.raises(Refusal, match=words):
        engine.run(job_for(land, **options))


def test_labels_of_one_kind_are_refused(land):
    with pytest.raises(Refusal, match="needs both kinds"):
        engine.run(job_for(land, [1] * len(land[0])))


def test_compare_models_gives_the_table_and_the_best_model(land, tmp_path):
    training = job_for(land, settings=Settings("Paper", layers=2, width=8, epochs=2), report=True)
    found = engine.run(CompareModels(training, ["GCN", "GAT"], ["JK", "Res"], trials=1, folds=2))
    table = found.tables["TABLE"].columns
    names = table["model"].tolist()
    assert names == ["JK-GCN", "JK-GAT", "Res-GCN", "Res-GAT", "Trial 1", "MLP", "Recommended", "Class rule"]
    assert found.figures["BEST"] == names[table["auc"].argmax()] == names[table["best"].argmax()] == "Recommended"
    scored = (table["fn"] + table["fp"]) / (1 - table["accuracy"])
    assert scored == pytest.approx(scored[0])  # the same roads for all
    (tmp_path / "best").write_bytes(found.model)
    assert accuracy_elsewhere(str(tmp_path / "best")) > 0.9
