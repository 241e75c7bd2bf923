"""Select roads' layer of stretches to review."""

import pytest
from qgis.core import QgsGeometry, QgsWkbTypes
from qgis_kit import TEMPORARY, layer, run, values


def lines_with(source, keep):
    return QgsGeometry.collectGeometry([line.geometry() for line in source.getFeatures() if line["sel_keep"] == keep])


@pytest.mark.parametrize("name", ["review.gpkg", "review.shp"])
def test_stretches_are_listed_in_order_and_are_the_roads_with_their_decision(roads, tmp_path, name):
    results = run("selectroads", INPUT=roads, CLASS_FIELDS=["type"], OUTPUT=TEMPORARY, REVIEW=tmp_path / name)
    review = layer(results["REVIEW"])
    assert {"sel_order", "sel_keep", "sel_km", "sel_class", "sel_route", "sel_note"} <= set(review.fields().names())
    assert review.wkbType() == QgsWkbTypes.Type.MultiLineString and review.crs() == results["OUTPUT"].crs()
    assert values(review, "sel_order") == list(range(1, review.featureCount() + 1))

    assert review.featureCount() < 2000  # so all are listed
    for keep in 0, 1:
        ours, theirs = (lines_with(source, keep) for source in (review, results["OUTPUT"]))
        assert ours.length() == pytest.approx(theirs.length(), rel=1e-6)
        assert theirs.buffer(1e-8, 1).contains(ours)
    stretches = list(review.getFeatures())
    assert any(len(stretch.geometry().asMultiPolyline()) > 1 for stretch in stretches)
    assert all(stretch["sel_note"] for stretch in stretches)
