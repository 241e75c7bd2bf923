"""The settings that a run leaves with its result, and those that a later run takes from it."""

from __future__ import annotations

import json
import math
import os
from dataclasses import replace
from typing import Any

from qgis.core import (
    QgsDistanceArea,
    QgsExpression,
    QgsFeatureRequest,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingParameterDefinition,
    QgsVectorLayer,
)

from ..jobs import SPLITS, DescribeModel, Refusal, SelectRoads
from ..layers.arguments import LINES, Arguments
from ..layers.fields import primitive
from ..layers.file_references import strip_directory
from ..layers.remembered_run import record_of
from ..layers.run_record import IN_PROJECT, LAYER_SETTINGS, RunRecord
from ..run_settings import NEVER_STORED, Restoration, hash_model, restore_generalization, restore_selection
from ..runtime.engine_process import borrow_engine
from ..runtime.environment import engine_python
from ..runtime.progress import Stage
from ..runtime.translation import tr
from . import parameters as p
from .optional_boolean import WIDGET_METADATA

_DEFAULT_KEY = "effective_default"  # in a parameter's metadata
_EMPTY_IN_LEGACY_DIALOGS = ("CLASS_FIELDS", "ROUTE_FIELD", "LEVEL_FIELD", "SNAP", "PART_SIZE", "SCHEDULER")
_UUID_LENGTH = 36  # a layer's id is its name, then a UUID
_PLAIN_TYPES: dict[str, tuple[type, ...]] = {
    "number": (int, float),
    "scale": (int, float),
    "boolean": (bool,),
    "enum": (int,),
    "field": (str, list),
}
# Functions outside these groups can read files, open addresses or run code.
_HARMLESS_GROUPS = {"Aggregates", "Arrays", "Conditionals", "Conversions", "Date and Time", "Fuzzy Matching"}
_HARMLESS_GROUPS |= {"GeometryGroup", "Maps", "Math", "String"}
_HARMLESS_FUNCTIONS = {"var", "with_variable", "attribute", "$id", "$currentfeature", "get_feature"}
_OWN_VARIABLES = {"", "element", "counter", "feature", "geometry", "id"}  # an expression sets these as it runs


def clear_defaults(definitions: list[QgsProcessingParameterDefinition]) -> list[QgsProcessingParameterDefinition]:
    """Make the stored settings among `definitions` start empty, so that a dialog sends only what the user sets.

    Their defaults apply after the stored run is restored.
    """
    for definition in definitions:
        if definition.name() not in NEVER_STORED and definition.defaultValue() is not None:
            metadata = {**definition.metadata(), _DEFAULT_KEY: definition.defaultValue()}
            if definition.type() == "boolean":
                metadata["widget_wrapper"] = WIDGET_METADATA
            p.omissible(definition).setMetadata(metadata)
            definition.setDefaultValue(None)
            text = tr("When not set, it is that of the layer's own run, or else {}.")
            definition.setHelp(f"{definition.help()} {text.format(describe_default(definition))}")
    return definitions


def get_default(definition: QgsProcessingParameterDefinition) -> Any:
    """Return the value that `definition` has when it is neither given nor restored."""
    return definition.metadata().get(_DEFAULT_KEY, definition.defaultValue())


def describe_default(definition: QgsProcessingParameterDefinition) -> str:
    """Return the default of `definition` as its dialog words it."""
    value = get_default(definition)
    if definition.type() == "enum":
        return ", ".join(definition.options()[option] for option in (value if isinstance(value, list) else [value]))
    if isinstance(value, bool):
        return tr("on") if value else tr("off")
    return "" if value is None else str(value)


def record_of_run(
    arguments: Arguments, job: SelectRoads, row_count: int, was_split: bool, digests: dict[str, str]
) -> RunRecord:
    defaults = _get_defaults(arguments)
    settings = {name: value for name, value in _given(arguments).items() if value != defaults.get(name)}
    if was_split:
        settings["SPLIT"] = SPLITS.index("Never")  # the result's rows are the parts
    if "PREVIOUS" in (restored := arguments.restored).settings:  # it stays the reference, even if changed or missing
        settings["PREVIOUS"] = restored.settings["PREVIOUS"]
        digests = {**digests, "PREVIOUS": restored.digests.get("PREVIOUS", digests["PREVIOUS"])}
    model_place_weight = job.place_weight.name if job.place_weight and "PLACE_WEIGHT" not in settings else ""
    return RunRecord(settings, row_count, hash_model(settings.get("MODEL")), model_place_weight, digests=digests)


def for_selecting(arguments: Arguments) -> Arguments:
    """The arguments of Select roads, with what INPUT remembers in place of what was left empty."""
    if not (record := _record_of_input(arguments)):
        _warn_of_lost_settings(arguments)
        return _apply_defaults(arguments)
    arguments = _clear_legacy_dialog_defaults(arguments)
    given, row_count = _given(arguments), _count_rows(arguments, record.row_count)
    if "MODEL" in given and not record.model_place_weight:
        record = replace(record, model_place_weight=_read_model_place_weight(record))
    restoration = restore_selection(record, given, hash_model(given.get("MODEL")), row_count)
    if restoration.needs_kept_percent:
        restoration.settings["KEEP_PERCENT"] = percent = _kept_percent(arguments)
        text = tr(
            "The layer is only part of a selection, so that selection's amount is not applied to it again. "
            "{:g}% of it is kept, as now. For another amount, give a percentage or a target scale."
        )
        arguments.feedback.pushWarning(text.format(percent))
    return _apply_defaults(_restore(arguments, record, restoration))


def for_generalizing(arguments: Arguments) -> Arguments:
    if record := _record_of_input(arguments):
        arguments = _clear_legacy_dialog_defaults(arguments)
        restoration = restore_generalization(record, _given(arguments), _setting_names(arguments))
        arguments = _restore(arguments, record, restoration)
    return _apply_defaults(arguments)


def _get_defaults(arguments: Arguments) -> dict[str, Any]:
    defaults = {name: get_default(arguments.algorithm.parameterDefinition(name)) for name in _setting_names(arguments)}
    return {name: value for name, value in defaults.items() if value is not None}


def _apply_defaults(arguments: Arguments) -> Arguments:
    defaults = _get_defaults(arguments)
    return arguments.with_values({name: value for name, value in defaults.items() if not arguments.is_set(name)})


def _clear_legacy_dialog_defaults(arguments: Arguments) -> Arguments:
    """The dialogs of version 1.1.0 saved a value for every parameter into models and the history, set or not.

    Such a call names the empty parameters too, and has a bool for each boolean. Later dialogs send NULL, 0 or 1.
    """
    defaults, values = _get_defaults(arguments), arguments.values
    is_complete = all(name in values for name in _EMPTY_IN_LEGACY_DIALOGS) and all(map(arguments.is_set, defaults))
    if not is_complete or any(isinstance(defaults[name], bool) != isinstance(values[name], bool) for name in defaults):
        return arguments
    text = tr(
        "These parameters were saved by the dialog of an earlier version, so default values count as not set. "
        "To give one, choose it again in the dialog."
    )
    arguments.feedback.pushInfo(text)
    return arguments.with_values({name: None for name, value in defaults.items() if values[name] == value})


def _count_rows(arguments: Arguments, expected: int) -> int:
    """A source's own count may be an estimate, so one that differs from `expected` is checked."""
    source = arguments.layer("INPUT", LINES).source
    if source.featureCount() == expected:
        return expected
    request = QgsFeatureRequest().setFlags(QgsFeatureRequest.Flag.NoGeometry).setNoAttributes()
    features = source.getFeatures(request, QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks)
    return sum(1 for _ in features)


def _read_model_place_weight(record: RunRecord) -> str:
    """Version 1.1.0 did not store the field that a model chose, but the model's file still names it."""
    model = record.settings.get("MODEL")
    if record.digests or "PLACES" not in record.settings or "PLACE_WEIGHT" in record.settings:
        return ""
    if not isinstance(model, str) or (hash_model(model) or None) != record.model_sha256:
        return ""
    with borrow_engine(engine_python()) as engine:
        return engine.run(DescribeModel(model), Stage(QgsProcessingFeedback())).figures["PLACE_WEIGHT"] or ""


def _record_of_input(arguments: Arguments) -> RunRecord | None:
    layer = None if arguments.flag("AFRESH") else arguments.whole_layer("INPUT")
    try:
        return None if layer is None else record_of(layer)
    except Refusal as cause:
        text = tr("The settings that the layer remembers are damaged: {}. Turn on {}, and give them again.")
        raise Refusal(text.format(cause, arguments.label("AFRESH"))) from None


def _warn_of_lost_settings(arguments: Arguments) -> None:
    if arguments.flag("AFRESH") or _given(arguments) or not arguments.layer("INPUT", LINES).find_field("sel_rank"):
        return
    text = tr(
        "The layer is a selection, but does not remember its settings: another tool may have copied it. "
        "To get the same selection, give the amount and the other settings again."
    )
    arguments.feedback.pushWarning(text)


def _setting_names(arguments: Arguments) -> list[str]:
    definitions = arguments.algorithm.parameterDefinitions()
    return [one.name() for one in definitions if not one.isDestination() and one.name() not in NEVER_STORED]


def _given(arguments: Arguments) -> dict[str, Any]:
    """The settings that are not empty, as plain values."""
    values = {name: _plain_value(arguments, name) for name in _setting_names(arguments)}
    return {name: value for name, value in values.items() if value not in (None, "", [])}


def _plain_value(arguments: Arguments, name: str) -> Any:
    definition = arguments.algorithm.parameterDefinition(name)
    if definition.type() == "field" and definition.allowMultiple():
        return arguments.field_names(name)
    if not arguments.is_set(name):
        return None
    if definition.type() == "source":
        return _layer_reference(arguments, name)
    readers = {
        "number": arguments.number,
        "scale": arguments.positive,
        "boolean": arguments.flag,
        "enum": arguments.option,
        "file": arguments.file,
    }
    return readers[definition.type()](name) if definition.type() in readers else arguments.text(name).strip()


def _layer_reference(arguments: Arguments, name: str) -> str:
    """A file's path, or else an id: the address of a database or a service may hold a password."""
    layer, value = arguments.whole_layer(name), arguments.values.get(name)
    if layer is None:
        return IN_PROJECT
    if isinstance(value, QgsProcessingFeatureSourceDefinition) and (
        value.selectedFeaturesOnly or value.featureLimit >= 0 or getattr(value, "filterExpression", "")  # from 3.32
    ):
        return f"{IN_PROJECT}some features of {strip_directory(layer.name())}"
    path, bar, options = layer.source().partition("|")
    if layer.providerType() == "ogr" and os.path.exists(path):
        return str(os.path.realpath(path) + bar + options)
    is_named_by_path = strip_directory(layer.name()) != layer.name()
    return IN_PROJECT + str(layer.id()[-_UUID_LENGTH:] if is_named_by_path else layer.id())


def _restore(arguments: Arguments, record: RunRecord, restoration: Restoration) -> Arguments:
    feedback, names, given = arguments.feedback, _setting_names(arguments), _given(arguments)

    def describe(settings: dict[str, Any]) -> str:
        return ", ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in settings.items())

    for warning in restoration.warnings:
        feedback.pushWarning(warning)
    if omitted := [name for name in names if name in restoration.omitted]:
        text = tr("These settings of the layer's own run do not go with those given now, and are left out: {}.")
        feedback.pushInfo(text.format(", ".join(omitted)))
    if replaced := {name: value for name, value in record.settings.items() if given.get(name, value) != value}:
        feedback.pushInfo(tr("The given values replace these of the layer's own run: {}.").format(describe(replaced)))
    settings = {name: restoration.settings[name] for name in names if name in restoration.settings}
    restored = replace(record, settings=settings, model_place_weight=restoration.model_place_weight)
    values = {name: _checked(arguments, restored, name) for name in settings}
    if values:
        text = tr("Taken from the run that made the layer: {}. To do without them, turn on {}.")
        feedback.pushInfo(text.format(describe(settings), arguments.label("AFRESH")))
    arguments = arguments.with_values(values)
    arguments.restored = restored
    return arguments


def _checked(arguments: Arguments, record: RunRecord, name: str) -> Any:
    """The value to run with. The record is text that anyone may have written."""
    value, definition = record.settings[name], arguments.algorithm.parameterDefinition(name)

    def refusal(cause: str) -> Refusal:
        text = tr("The layer was made with {} = {}, {}. Set that parameter yourself, or turn on {} to do without it.")
        return Refusal(text.format(arguments.label(name), str(value)[:300], cause, arguments.label("AFRESH")))

    is_plain = type(value) in _PLAIN_TYPES.get(definition.type(), (str,))
    if isinstance(value, list):
        is_plain &= all(isinstance(item, str) for item in value)
    elif isinstance(value, (int, float)):
        is_plain &= abs(value) < 2**31
    if not is_plain or (name not in ("MODEL", *LAYER_SETTINGS) and not definition.checkValueIsAcceptable(value)):
        raise refusal(tr("which is no valid value"))
    if name in LAYER_SETTINGS:
        # The layer's own decisions replace a missing PREVIOUS: see restored_inputs.py.
        if (layer := _layer_referred_to(arguments, value)) is None and name != "PREVIOUS":
            raise refusal(tr("which is gone, was temporary, or is not in this project"))
        return layer
    if name == "MODEL" and (found := hash_model(value)) != (record.model_sha256 or None):
        raise refusal(tr("and that file now holds another model") if found else tr("which is gone"))
    if definition.type() == "expression" and (functions := _risky_functions(value)):
        raise refusal(tr("which calls {} and so is not run unasked").format(", ".join(functions)))
    if definition.type() == "expression" and (variables := _unset_variables(arguments, value)):
        raise refusal(tr("and the variable @{} is not set here").format(variables[0]))
    return value


def _layer_referred_to(arguments: Arguments, reference: str) -> QgsVectorLayer | str | None:
    """Nothing is opened on a record's word but a file."""
    if not reference.startswith(IN_PROJECT):
        return reference if os.path.exists(reference.partition("|")[0]) else None
    layer_id, project = reference.removeprefix(IN_PROJECT), arguments.context.project()
    layers = {**(project.mapLayers() if project else {}), **arguments.context.temporaryLayerStore().mapLayers()}
    layer = next((layers[key] for key in layers if layer_id in (key, key[-_UUID_LENGTH:])), None)
    # A temporary layer comes back empty when its project is opened again.
    return layer if isinstance(layer, QgsVectorLayer) and layer.isValid() and layer.featureCount() != 0 else None


def _risky_functions(expression: str) -> list[str]:
    called = QgsExpression(expression).referencedFunctions() - _HARMLESS_FUNCTIONS
    functions = [function for function in QgsExpression.Functions() if function.name() in called]
    return [function.name() for function in functions if not _HARMLESS_GROUPS & set(function.groups())]


def _unset_variables(arguments: Arguments, expression: str) -> list[str]:
    """Such as those of the model in which the run was a step. QGIS would take them for NULL, and match nothing."""
    source = arguments.layer("INPUT", LINES).source
    context = arguments.algorithm.createExpressionContext(arguments.values, arguments.context, source)
    if "with_variable" in (parsed := QgsExpression(expression)).referencedFunctions():
        return []
    return sorted(name for name in parsed.referencedVariables() - _OWN_VARIABLES if not context.hasVariable(name))


def _kept_percent(arguments: Arguments) -> float:
    """Of INPUT's length, by its sel_keep."""
    layer, ruler = arguments.layer("INPUT", LINES), QgsDistanceArea()
    ruler.setSourceCrs(layer.crs, arguments.context.transformContext())
    if layer.crs.isGeographic():
        ruler.setEllipsoid(layer.crs.ellipsoidAcronym())
    field, kept, total = layer.field("sel_keep"), 0.0, 0.0
    unchecked = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    for feature in layer.source.getFeatures(
        QgsFeatureRequest().setSubsetOfAttributes([field], layer.fields), unchecked
    ):
        if math.isfinite(length := ruler.measureLength(feature.geometry())):
            total += length
            kept += length * (primitive(feature[field]) in (1, "1"))
    return round(100 * kept / total, 2) if total else 100.0
