"""A save that hits the file size limit says so, and keeps the earlier file."""

import pytest

from road_selector.api_results import Model, Report

resource = pytest.importorskip("resource")


@pytest.mark.parametrize("result", [Model(b"x" * 2_000_000), Report("x" * 2_000_000)], ids=["model", "report"])
def test_a_failed_save_keeps_the_earlier_file(tmp_path, result):
    path, limits = tmp_path / "earlier", resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_text("earlier content")
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            result.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier content"]
    result.save(path)
    assert path.stat().st_size == 2_000_000
