import contextlib
import dataclasses
import json
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from model_fixture import FIXTURES, scores_of
from toys import grid, roads_of

from road_selector import engine
from road_selector.jobs import Refusal, SelectRoads
from road_selector.models import model_file

FORMAT_1 = FIXTURES / "format-1.roadmodel"


def use(contents, folder):
    (folder / "model.roadmodel").write_bytes(contents)
    return engine.run(SelectRoads(roads_of(grid(4), ["minor"] * 24), str(folder / "model.roadmodel")))


def contents_of(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["road_selector"]), safetensors.numpy.load_file(path)


def rewritten(change, path=FORMAT_1):
    description, tensors = contents_of(path)
    change(description, tensors)
    return safetensors.numpy.save(tensors, {"road_selector": json.dumps(description)})


def is_within(old, new):
    if isinstance(old, dict):
        in_order = [key for key in new if key in old] == list(old)
        return in_order and all(is_within(old[key], new[key]) for key in old)
    return old == new


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format-*.roadmodel")), ids=lambda path: path.stem)
def test_each_format_opens_whole_and_scores_as_when_it_was_saved(path, tmp_path):
    (tmp_path / "again").write_bytes(model_file.to_bytes(model_file.read(path)))
    (description, tensors), (description_again, tensors_again) = contents_of(path), contents_of(tmp_path / "again")
    assert is_within(description | {"format": model_file.FORMAT}, description_again)
    if description["format"] >= 2:  # zlib's builds compress differently
        assert zlib.decompress(tensors.pop("learned_area")) == zlib.decompress(tensors_again["learned_area"])
    assert all(tensors[name].tobytes() == tensors_again[name].tobytes() for name in tensors)
    assert bool(model_file.read(path).learned_area) == (description["format"] >= 2)
    assert scores_of(path) == pytest.approx(np.loadtxt(FIXTURES / f"{path.stem}-scores.txt"), abs=2e-3)


def packed(*steps):
    return zlib.compress(np.array(steps, "<i8").tobytes())


@pytest.mark.parametrize(
    "area",
    [
        None,
        b"",
        b"roads",
        packed(1, 2)[:-1],
        packed(1, 2) + b"more",
        packed(1, 2, 3),
        packed(5, 0),
        packed(-1, 2),
        packed(1, 2**60),
        packed(1, 2**63 - 1),
    ],
)
def test_a_damaged_learned_area_is_refused(area, trained, tmp_path):
    def change(_, tensors):
        del tensors["learned_area"]
        if area is not None:
            tensors["learned_area"] = np.frombuffer(area, np.uint8)

    with pytest.raises(Refusal, match=r"damaged.*learned"):
        use(rewritten(change, trained), tmp_path)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda description, _: description.update(format=3), "newer format 3"),
        (lambda description, _: description["architecture"].update(width=10**12), "damaged"),
        (lambda description, _: description["architecture"].update(width=2048, layers=64, depth="Dense"), "do not fit"),
        (lambda description, _: description["architecture"].update(convolution="os.system"), "damaged"),
        (lambda description, _: description["encoding"]["scaling"].update(unknown=[0, 1]), "unknown input"),
        (lambda description, _: description.pop("encoding"), "damaged"),
        (lambda description, _: description.update(temperature=0), "damaged"),
        (lambda _, tensors: tensors.pop("0.encoder.weight"), "do not fit"),
        (lambda _, tensors: tensors["rules.input"].fill(999), "decision tables do not fit"),
        (lambda _, tensors: tensors["0.encoder.bias"].fill(np.nan), "not finite"),
    ],
)
def test_false_claims_are_refused(change, words, tmp_path):
    with pytest.raises(Refusal, match=words):
        use(rewritten(change), tmp_path)


def test_foreign_files_are_refused_and_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    for contents in b"", b"roads", pickle.dumps(Trap()), safetensors.numpy.save({"weight": np.zeros(3)}):
        with pytest.raises(Refusal, match="not a Road Selector model"):
            use(contents, tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("seed", range(60))
def test_a_cut_file_is_refused_and_a_corrupt_one_never_crashes(seed, tmp_path):
    generator, contents = np.random.default_rng(seed), bytearray(FORMAT_1.read_bytes())
    with pytest.raises(Refusal, match="cut short"):
        use(contents[: generator.integers(len(contents))], tmp_path)
    contents[generator.integers(8 + int.from_bytes(contents[:8], "little"))] = generator.choice(list(b'09-e"[{,x'))
    with contextlib.suppress(Refusal):
        assert np.isfinite(use(contents, tmp_path).columns["sel_score"]).all()


def test_a_released_file_opens_after_a_field_is_added(monkeypatch):
    @dataclasses.dataclass
    class LaterModel(model_file.Model):
        added: int = 7

    monkeypatch.setattr(model_file, "Model", LaterModel)
    opened = model_file.read(Path(__file__).parents[1] / "fixtures" / "format-1.roadmodel")
    assert opened.added == 7 and opened.tables and opened.members
