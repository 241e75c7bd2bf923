"""Select roads' notes and report."""

from collections import Counter

from qgis_kit import TEMPORARY, run, values


def test_a_shapefile_holds_whole_notes_and_the_report_names_the_commonest(roads, tmp_path):
    settings = {"INPUT": roads, "CLASS_FIELDS": ["type"], "KEEP_PERCENT": 40}
    results = run("selectroads", **settings, OUTPUT=tmp_path / "thin.shp", REPORT=tmp_path / "thin.html")
    notes = values(results["OUTPUT"], "sel_note")
    assert notes == values(run("selectroads", **settings, OUTPUT=TEMPORARY)["OUTPUT"], "sel_note")
    assert all(notes) and len(set(notes)) > 5

    page = (tmp_path / "thin.html").read_text("utf-8")
    assert results["REPORT"] == str(tmp_path / "thin.html")
    assert f"keeps {results['KEPT_COUNT']:,} of {len(notes):,} features" in page
    assert f"<td>{Counter(notes).most_common(1)[0][0]}</td>" in page
