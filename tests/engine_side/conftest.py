import pytest
from toys import country, roads_of

from road_selector import engine
from road_selector.jobs import Column, TrainSelector


@pytest.fixture(scope="session")
def land():
    """Lines, classes, and what an expert keeps."""
    return country(seed=1)


@pytest.fixture(scope="session")
def trained(land, tmp_path_factory):
    lines, classes, kept = land
    path = tmp_path_factory.mktemp("model") / "land.roadmodel"
    path.write_bytes(engine.run(TrainSelector(roads_of(lines, classes), Column.of("kept", kept), report=False)).model)
    return str(path)
