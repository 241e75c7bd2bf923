import base64
import io
import math
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from toys import grid, roads_of

from road_selector import engine
from road_selector.engine.reports.comparison import ComparisonRow, comparison_report
from road_selector.engine.reports.maps import LineGroup, network_map
from road_selector.engine.reports.training import TrainingSummary, training_report
from road_selector.jobs import Column, Evaluate
from road_selector.roads.topology.network import build_network

MARKUP = '<script>"a" & b</script>'


class Page(HTMLParser):
    """A report as its reader sees it. Checks on the way that it fetches nothing and draws no missing number."""

    def __init__(self, report):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(report)
        self.text = " ".join(self.texts)
        assert not re.search(r"\b(nan|inf|None)\b", re.sub('src="[^"]*"', "", report))
        assert not {"script", "link"} & set(self.tags)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert all(value.startswith("data:") for name, value in attributes if name in ("src", "href"))

    def handle_data(self, data):
        if data.strip():
            self.texts.append(" ".join(data.split()))


def evaluation(lines, classes, score, name="keep"):
    truth = Column.of(name, [i % 2 for i in range(len(lines))])
    keep = Column.of(name, [i % 4 > 0 for i in range(len(lines))])
    return engine.run(Evaluate(roads_of(lines, classes), keep, truth, score and Column.of(name, score))).report


def training(name):
    chains = build_network(roads_of(grid(4))).chains
    curve = {"epoch": [1, 2, 3], "training_loss": [0.7, 0.5, 0.4], "validation_loss": [0.7, 0.6, math.nan]}
    model, rule = {"ACCURACY": 0.9, "AUC": 0.95}, {"ACCURACY": 0.8, "AUC": None}
    fold = np.arange(len(chains)) % 3 - 1
    return TrainingSummary({name: name}, [curve], [2], chains, fold, [0], {name: 0.2}, model, rule, {name: 1, "": 0})


def comparison(name):
    gat = ComparisonRow("JK-GAT", "GAT", "JK", 14, 256, 0.1, 0.9168, 0.8812, 82, 69, 0.0453, 12, 60, 3.59)
    return [
        gat,
        replace(gat, name="Res-GCN", convolution="GCN", depth="Res", auc=0.8941),
        replace(gat, name="Trial 1", layers=3, width=48, auc=0.7777),
        ComparisonRow(name, None, None, None, None, None, None, 0.9, 5, 6, None, 1, 2, 0.1, best=True),
    ]


def test_the_evaluation_report_has_every_part():
    page = Page(evaluation(grid(4), ["main", "minor"] * 12, np.linspace(0, 1, 24).tolist()))
    for text in ("18 of 24 roads", "75.00%", "Confusion matrix", "Dead ends", "main (12)", "by length", "trained on"):
        assert text in page.text
    assert (page.tags.count("svg"), page.tags.count("img")) == (4, 1)


@pytest.mark.parametrize("score", [None, [None], [0.5], [-1e12]])
def test_an_evaluation_of_one_road(score):
    assert "1 of 1 roads" in Page(evaluation(grid(2)[:1], None, score)).text


def test_the_training_report_has_every_part():
    page = Page(training_report(training("Length")))
    for text in ("90.0%", "80.0%", "50% fewer errors", "Learning curves", "Training only", "0.200", "trained on"):
        assert text in page.text
    assert (page.tags.count("polyline"), page.tags.count("circle"), page.tags.count("img")) == (2, 1, 1)


def test_a_training_report_with_little_to_say():
    one_epoch = [{"epoch": [0], "training_loss": [0.7], "validation_loss": [0.7]}]
    summary = replace(training("Length"), curves=one_epoch, importance={}, class_rates={}, model={})
    assert "What mattered" not in Page(training_report(summary)).text


def test_the_comparison_report_has_the_papers_tables():
    text = Page(comparison_report(comparison("Recommended"), {})).text
    assert "Depth GAT GCN JK 91.68% \N{EN DASH} Res \N{EN DASH} 89.41%" in text
    assert "JK-GAT 91.68% 88.12% 82 69 0.0453 12 60.0 3.590" in text
    assert "Trial 1 GAT JK 3 48 0.10 77.77%" in text


def test_a_users_text_stays_text():
    for report in (
        evaluation(grid(2), [MARKUP] * 4, [0.1] * 4, MARKUP),
        training_report(training(MARKUP)),
        comparison_report(comparison(MARKUP), {MARKUP: MARKUP}),
    ):
        assert MARKUP in Page(report).texts


def test_a_users_text_is_not_read_as_a_template():
    assert "{{ 6 * 7 }}" in Page(training_report(training("{{ 6 * 7 }}"))).texts


def test_a_report_stays_small_with_many_roads_classes_and_scores():
    lines = grid(100)
    report = evaluation(lines, [f"{i:0200}x" for i in range(len(lines))], np.linspace(0, 1, len(lines)).tolist())
    assert len(report) < 200_000
    assert "All other classes" in Page(report).text


def test_the_map_has_north_at_the_top():
    edges = build_network(roads_of([[(0, 0), (1000, 0)], [(0, 1000), (1000, 1000)]])).edges
    north = edges.midpoints[:, 1] > edges.midpoints[:, 1].mean()
    picture = network_map(edges, [LineGroup("North", "#ff0000", north), LineGroup("South", "#0000ff", ~north)])
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(picture.png_base64))).convert("RGB"))
    top, bottom = (np.unique(half.reshape(-1, 3), axis=0).tolist() for half in np.array_split(pixels, 2))
    assert (top, bottom) == ([[255, 0, 0], [255, 255, 255]], [[0, 0, 255], [255, 255, 255]])


def test_a_reports_map_is_a_whole_picture():
    png = re.search('base64,([^"]*)', evaluation(grid(30), None, None))[1]
    assert np.asarray(Image.open(io.BytesIO(base64.b64decode(png, validate=True)))).any()


def test_select_roads_loads_no_library_of_the_reports():
    script = "import sys, road_selector.engine.select_roads; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"jinja2", "PIL"} & set(loaded)
