"""One run of an algorithm: turns the parameters that several algorithms share into the parts of a job."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from qgis.core import QgsFeature

from .. import jobs
from ..layers.arguments import LINES, POLYGONS, Arguments
from ..layers.fields import find_name, primitive
from ..layers.outputs import Outputs
from ..layers.rows import Rows
from ..layers.run_record import RunRecord
from ..layers.symbology import Style
from ..runtime.engine_process import Engine
from ..runtime.progress import Stage
from ..runtime.translation import tr
from ..schemes import SAMPLED_ROWS, is_named, known_schemes, worth_reading
from .room import refuse_what_will_not_fit

_ANSWER_FIELDS = ("LABEL_FIELD", "KEEP_FIELD", "SCORE_FIELD")


class Run:
    def __init__(self, arguments: Arguments, engine: Engine, outputs: Outputs, may_work_in_parts: bool) -> None:
        self.arguments = arguments
        self.engine = engine
        self.outputs = outputs
        self.may_work_in_parts = may_work_in_parts
        self.layer = arguments.layer("INPUT", LINES)
        self._descriptions: dict[str, dict[str, Any]] = {}  # by the model's path

    def submit(self, job: jobs.Job) -> jobs.Result:
        """Run the job, and write its report and its model if the algorithm has such outputs."""
        result = self.engine.run(job, Stage(self.arguments.feedback, 10, 90))
        self.outputs.write_file("MODEL", result.model)
        self.outputs.write_file("REPORT", result.report.encode())
        return result

    def write(
        self, name: str, rows: Rows, style: Style | None = None, amount: str = "", record: RunRecord | None = None
    ) -> None:
        self.outputs.write_layer(name, rows, self.layer, style, amount, record)

    def roads(
        self,
        job_type: type[jobs.Job],
        model: str | None = None,
        also: Sequence[str | None] = (),
        score: str | None = None,
    ) -> jobs.Roads:
        """Read INPUT while the engine gets ready. Fields that the user left empty are those of the model.

        `also` and `score` are the other fields that the job will need, so that one pass over the layer does for all.
        """
        arguments, known = self.arguments, self._described(model)
        part_size = jobs.checked_part_size(arguments.count("PART_SIZE"))
        scheduler = arguments.text("SCHEDULER").strip() or None
        if (count := self.layer.stated_count()) > jobs.SMALL_LAYER:
            check = jobs.CheckRoom(count, self.may_work_in_parts, part_size, scheduler)
            copy = self.outputs.destinations.get("OUTPUT") if job_type is not jobs.GeneralizeRoads else None
            refuse_what_will_not_fit(self.layer, self.engine, check, copy)
        self.engine.preload(job_type)
        tags_fields = [scheme.tags_field for scheme in known_schemes()]
        has_tags = any(is_named(field, tags_fields) for field in self.layer.fields.names())
        # The engine finds a model's route field among OpenStreetMap's packed tags.
        route_of_model = [name for name in [known.get("ROUTE_FIELD")] if name]
        route_of_model = [name for name in route_of_model if self.layer.find_field(name) or not has_tags]
        wanted = [
            self._fields("CLASS_FIELDS", known.get("CLASS_FIELDS", [])),
            self._fields("NUMERIC_FIELDS", known.get("NUMERIC_FIELDS", [])),
            self._fields("ROUTE_FIELD", route_of_model),
            self._fields("LEVEL_FIELD", []),
        ]
        if not model and arguments.flag("DETECT_CLASS"):
            wanted[0] = wanted[0] or self._restore_found_field("CLASS_FIELDS")
            wanted[2] = wanted[2] or self._restore_found_field("ROUTE_FIELD")
        chosen = {field for fields in wanted for field, _ in fields}
        with_names = job_type is jobs.GeneralizeRoads or "GENERALIZED" in self.outputs
        find_class = arguments.flag("DETECT_CLASS") and not wanted[0]
        also = [*also, self.layer.find_field(arguments.text("LABEL_FIELD"))]
        # The first features predict the other fields, which usually saves a pass. They do not decide, since a layer
        # may be sorted by class.
        predicted = self._other_fields(self.layer.first_features(), with_names, find_class)
        shapes = self.layer.read([*chosen, *predicted, *filter(None, also)], score)
        others = self._other_fields(self.layer.sample_features(SAMPLED_ROWS), with_names, find_class)
        self.layer.read_columns(others)
        wanted.append([(field, field) for field in others if field not in chosen])
        classes, numbers, route, level, other_fields = (
            [replace(self.layer.column(field), name=name) for field, name in fields] for fields in wanted
        )
        return jobs.Roads(
            shapes,
            classes,
            next(iter(route), None),
            numbers,
            next(iter(level), None),
            arguments.number("SNAP"),
            arguments.flag("JOIN_CROSSINGS"),
            other_fields,
            arguments.flag("DETECT_CLASS"),
            part_size,
            scheduler,
        )

    def places(self, model: str | None) -> tuple[jobs.Shapes | None, jobs.Column | None]:
        """PLACES and PLACE_WEIGHT. If the field is left empty, it is that of the model."""
        arguments = self.arguments
        if not arguments.is_set("PLACES"):
            if arguments.is_set("PLACE_WEIGHT"):
                self.unused("PLACE_WEIGHT", tr("there is no layer of places"))
            return None, None
        layer = arguments.layer("PLACES", None)
        shapes = layer.read()
        if arguments.is_set("PLACE_WEIGHT"):
            return shapes, layer.column(layer.field(arguments.text("PLACE_WEIGHT")))
        if of_model := self._described(model).get("PLACE_WEIGHT"):
            remedy = _model_field_remedy(arguments.label("PLACE_WEIGHT"))
            return shapes, layer.column(layer.field(of_model, remedy))
        return shapes, None

    def unused(self, parameter: str, cause: str) -> None:
        text = tr("{} is not used, because {}.")
        self.arguments.feedback.pushWarning(text.format(self.arguments.label(parameter), cause))

    def column(self, parameter: str) -> jobs.Column:
        return self.layer.column(self.layer.field(self.arguments.text(parameter)))

    def expert(self) -> jobs.Expert | None:
        if (shapes := self.arguments.shapes("EXPERT", LINES)) is None:
            for name in "TOLERANCE", "EXPERT_AREA":
                if self.arguments.is_set(name) and self.arguments.text(name) not in ("0", "0.0"):
                    self.unused(name, tr("there is no expert layer"))
            return None
        return jobs.Expert(shapes, self.arguments.positive("TOLERANCE"), self.arguments.shapes("EXPERT_AREA", POLYGONS))

    def labels(self) -> jobs.Labels:
        arguments = self.arguments
        if arguments.is_set("EXPERT") == arguments.is_set("LABEL_FIELD"):
            text = tr("The labels come from either {} or {}. Set exactly one of the two.")
            raise jobs.Refusal(text.format(arguments.label("EXPERT"), arguments.label("LABEL_FIELD")))
        return self.expert() or self.column("LABEL_FIELD")

    def line_width(self) -> float:
        return self.arguments.positive("LINE_WIDTH") or jobs.LINE_WIDTH

    def device(self) -> str:
        return jobs.DEVICES[self.arguments.option("DEVICE")]

    def training(self, job_type: type[jobs.Job], settings: jobs.Settings, start: str | None) -> jobs.TrainSelector:
        """The job of Train selector, given the settings that only the calling algorithm has."""
        arguments = self.arguments
        settings.preset = jobs.PRESETS[arguments.option("PRESET")]
        settings.layers, settings.width = arguments.count("LAYERS"), arguments.count("WIDTH")
        settings.heads, settings.epochs = arguments.count("HEADS"), arguments.count("EPOCHS")
        settings.dropout, settings.seed = arguments.number("DROPOUT"), arguments.count("SEED") or 0
        model = None if start == "bundled" else start
        roads = self.roads(job_type, model)
        places, place_weight = self.places(model)
        return jobs.TrainSelector(
            roads,
            self.labels(),
            settings,
            test_area=arguments.shapes("TEST_AREA", POLYGONS),
            start_model=start,
            device=self.device(),
            report="REPORT" in self.outputs,
            places=places,
            place_weight=place_weight,
        )

    def _described(self, model: str | None) -> dict[str, Any]:
        if model and model not in self._descriptions:
            stage = Stage(self.arguments.feedback, 0, 0)
            self._descriptions[model] = self.engine.run(jobs.DescribeModel(model), stage).figures
        return self._descriptions.get(model or "", {})

    def _other_fields(self, features: list[QgsFeature], with_names: bool, find_class: bool) -> list[str]:
        """Those in which the engine may find class, route and level. Labels must never pass for a class."""
        sample = [feature.attributes() for feature in features[:: len(features) // SAMPLED_ROWS + 1]]
        answers = [self.layer.find_field(self.arguments.text(name)) for name in _ANSWER_FIELDS]
        samples = {
            name: [primitive(attributes[index]) for attributes in sample]
            for index, name in enumerate(self.layer.fields.names())
            if name not in answers
        }
        return worth_reading(samples, with_names, find_class)

    def _restore_found_field(self, parameter: str) -> list[tuple[str, str]]:
        """The field that INPUT's own run found for `parameter`, if the layer still has it; as `_fields` gives them."""
        name = self.arguments.restored.found_fields.get(parameter)
        if not isinstance(name, str) or (field := self.layer.find_field(name)) is None:
            return []
        text = tr('{}: "{}", as found by the run that made the layer.')
        self.arguments.feedback.pushInfo(text.format(self.arguments.label(parameter), field))
        return [(field, field)]

    def _fields(self, parameter: str, of_model: list[str]) -> list[tuple[str, str]]:
        """Each field's name in the layer, and the name that the engine should know it by."""
        if chosen := self.arguments.field_names(parameter):
            fields = dict.fromkeys(self.layer.field(name) for name in chosen)
            return [(field, find_name(field, of_model) or field) for field in fields]
        if not of_model:
            return []
        remedy = _model_field_remedy(self.arguments.label(parameter))
        return [(self.layer.field(name, remedy), name) for name in of_model]


def _model_field_remedy(label: str) -> str:
    return tr("The model was trained with it: choose the field that matches it under {}.").format(label)
