"""One call of the Python API: turns the arguments that several functions share into the parts of a job."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from geopandas import GeoDataFrame, GeoSeries

from . import engine, jobs
from .api_feedback import warn
from .api_frames import Fields, plain, shapes_of, with_lists_averaged
from .api_results import FilePath, Model
from .schemes import is_named, known_schemes

_ANSWER_FIELDS = ("label_field", "keep_field", "score_field")


class Call:
    def __init__(self, arguments: dict[str, Any]) -> None:
        """`arguments` are the function's own, by name. One that it does not have reads as None."""
        self._arguments = dict(arguments)
        roads = arguments["input"]
        self._shapes = shapes_of(roads, "input")
        self.frame = GeoDataFrame(geometry=roads) if isinstance(roads, GeoSeries) else roads
        self.fields = Fields(self.frame)

    def shapes(self, argument: str) -> jobs.Shapes | None:
        layer = self._arguments.get(argument)
        return None if layer is None else shapes_of(layer, argument)

    def names(self, argument: str) -> list[str]:
        """One name or several, each once."""
        given = self._arguments.get(argument)
        names = [] if given is None else [given] if isinstance(given, (str, int)) else given
        return list(dict.fromkeys(str(name) for name in names if name != ""))

    def options(self, argument: str, known: Sequence[str]) -> list[str]:
        """The engine's spelling of the options that were named, in any letter case."""
        spelling = {option.casefold(): option for option in known}
        for name in self.names(argument):
            if name.casefold() not in spelling:
                raise jobs.Refusal(f'"{name}" is no option of {argument}. Choose from {", ".join(known)}.')
        return [spelling[name.casefold()] for name in self.names(argument)]

    def option(self, argument: str, known: Sequence[str]) -> str:
        """None takes the first."""
        return next(iter(self.options(argument, known)), known[0])

    def roads(self, model: str | None = None, with_names: bool = False) -> jobs.Roads:
        """Fields that the user left out are those of the model. `with_names` also reads the street names."""
        known = engine.run(jobs.DescribeModel(model)).figures if model else {}
        answers = [self.fields.find(name) for argument in _ANSWER_FIELDS for name in self.names(argument)]
        if not model and self._arguments["detect_class"]:
            self._restore_found_fields()
        find_class = self._arguments["detect_class"] and not (self.names("class_fields") or known.get("CLASS_FIELDS"))
        others = self.fields.worth_reading(answers, with_names, find_class)  # labels must never pass for a class
        # The engine finds a model's route field among OpenStreetMap's packed tags.
        has_tags = any(is_named(name, [scheme.tags_field]) for name in others for scheme in known_schemes())
        model_route = [name for name in [known.get("ROUTE_FIELD")] if name and (self.fields.find(name) or not has_tags)]

        classes = self._columns("class_fields", known.get("CLASS_FIELDS", []))
        numbers = self._columns("numeric_fields", known.get("NUMERIC_FIELDS", []))
        route = self._columns("route_field", model_route)
        level = self._columns("level_field", [])
        chosen = {self.fields.find(column.name) for column in [*classes, *numbers, *route, *level]}
        snap = self._arguments["snap"]
        if snap is not None and not 0 <= snap < float("inf"):
            raise jobs.Refusal(f"snap={snap} is no distance. Give 0 or more metres, or leave it out.")
        scheduler = self._arguments.get("scheduler")
        if not isinstance(scheduler, (str, type(None))):
            raise jobs.Refusal("scheduler takes an address as text, such as a Dask cluster's scheduler_address.")
        part_size = jobs.checked_part_size(plain(self._arguments.get("part_size")))
        engine.run(jobs.CheckRoom(len(self.frame), True, part_size, scheduler))
        return jobs.Roads(
            self._shapes,
            classes=classes,
            route=next(iter(route), None),
            numbers=[with_lists_averaged(column) for column in numbers],
            level=next(iter(level), None),
            snap=snap,
            join_crossings=self._arguments["join_crossings"],
            other_fields=[self.fields.column(name) for name in others if name not in chosen],
            detect_class=self._arguments["detect_class"],
            part_size=part_size,
            scheduler=scheduler,
        )

    def place_weight(self, model: str | None) -> jobs.Column | None:
        """If it is left out, it is that of the model."""
        places, name, remedy = self._arguments["places"], self._arguments["place_weight"], "Choose another."
        if places is None:
            if name is not None:
                warn("place_weight is not used, because there are no places.")
            return None
        if name is None and model:
            name = engine.run(jobs.DescribeModel(model)).figures["PLACE_WEIGHT"]
            remedy = "The model was trained with it: give the column that matches it as place_weight."
        frame = GeoDataFrame(geometry=places) if isinstance(places, GeoSeries) else places
        return None if name is None else Fields(frame, "places").column(name, remedy)

    def previous(self) -> jobs.Previous | None:
        if (shapes := self.shapes("previous")) is None:
            return None
        layer = self._arguments["previous"]
        if isinstance(layer, GeoSeries):
            return jobs.Previous(shapes)
        fields = Fields(layer)
        keep, lock = (fields.column(name) if name else None for name in map(fields.find, ["sel_keep", "sel_lock"]))
        return jobs.Previous(shapes, keep, lock)

    def expert(self) -> jobs.Expert | None:
        if (shapes := self.shapes("expert")) is None:
            for argument in "tolerance", "expert_area":
                if self._arguments[argument] is not None:
                    warn(f"{argument} is not used, because there is no expert layer.")
            return None
        return jobs.Expert(shapes, self._arguments["tolerance"], self.shapes("expert_area"))

    def labels(self) -> jobs.Labels:
        if (self._arguments["expert"] is None) == (self._arguments["label_field"] is None):
            raise jobs.Refusal("The labels come from either expert or label_field. Give exactly one of the two.")
        return self.expert() or self.fields.column(self._arguments["label_field"])

    def training(self, start: str | None = None) -> jobs.TrainSelector:
        """`start` is a path, or "bundled"."""
        settings = jobs.Settings(**{one.name: plain(self._arguments.get(one.name)) for one in fields(jobs.Settings)})
        settings.preset, settings.seed = self.option("preset", jobs.PRESETS), settings.seed or 0
        settings.convolution = next(iter(self.options("convolution", jobs.CONVOLUTIONS)), None)
        settings.depth = next(iter(self.options("depth", jobs.DEPTHS)), None)
        model = None if start == "bundled" else start
        return jobs.TrainSelector(
            self.roads(model),
            self.labels(),
            settings,
            test_area=self.shapes("test_area"),
            start_model=start,
            device=self.option("device", jobs.DEVICES),
            places=self.shapes("places"),
            place_weight=self.place_weight(model),
        )

    def _restore_found_fields(self) -> None:
        """Fill `class_fields` and `route_field` with the columns that the frame's own run found, if it has them."""
        run = self.frame.attrs.get("run")
        found = run.get("found_fields", {}) if isinstance(run, dict) else {}
        for argument in "class_fields", "route_field":
            if not self.names(argument) and argument.upper() in found:
                self._arguments[argument] = self.fields.find(found[argument.upper()])

    def _columns(self, argument: str, of_model: list[str]) -> list[jobs.Column]:
        if chosen := self.names(argument):
            return [self.fields.column(name) for name in chosen]
        remedy = f"The model was trained with it: give the column that matches it as {argument}."
        return [self.fields.column(name, remedy) for name in of_model]


@contextmanager
def model_path(model: Model | FilePath | None) -> Iterator[str | None]:
    """Jobs take a model by its path, so one in memory gets a file for as long as it is needed."""
    if isinstance(model, Model):
        with TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model.roadmodel"))
            yield str(path)
    else:
        yield None if model is None else str(Path(model).expanduser().absolute())
