"""The run that a loaded layer remembers."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from qgis.core import QgsVectorLayer

from ..jobs import Refusal
from ..run_settings import hash_model
from .descriptions import description_of
from .fields import find_name
from .run_record import RunRecord, has_record, with_record

# On a layer whose settings could not be saved: the description in its data that they take the place of.
_OUTDATED = "road_selector/outdated_description"
# A Qt property, which no project saves: the settings, as JSON, that go with edits which are not saved yet.
UNSAVED_SETTINGS = "road_selector_unsaved_settings"


def read_run(layer: QgsVectorLayer) -> dict[str, Any] | None:
    """Select roads' parameter values by name, as yet unchecked. Those left at their defaults are absent."""
    with suppress(Refusal):
        if record := record_of(layer):
            return record.settings
    return None


def write_run(layer: QgsVectorLayer, settings: dict[str, Any]) -> None:
    """Set them on the layer, and save them with its data where that can be written."""
    earlier, description, saved = RunRecord({}), description_of(layer), ""
    with suppress(Refusal):
        earlier = record_of(layer) or earlier
    settings = {name: value for name, value in settings.items() if value is not None}
    model_sha256 = hash_model(settings.get("MODEL")) or (earlier.model_sha256 if "MODEL" in settings else "")
    row_count = earlier.row_count or layer.featureCount()
    record = replace(earlier, settings=settings, row_count=row_count, model_sha256=model_sha256)
    record = record.lying_in(description.folder)
    show_record(layer, record)
    try:
        saved = description.read()
        description.write(with_record(saved, record))
        layer.removeCustomProperty(_OUTDATED)
    except OSError:
        layer.setCustomProperty(_OUTDATED, saved)


def record_of(layer: QgsVectorLayer) -> RunRecord | None:
    """The data are asked first: a later run may have replaced them since the layer was loaded."""
    if not find_name("sel_keep", layer.fields().names()):
        return None
    description, text = description_of(layer), ""
    with suppress(OSError):
        text = description.read()
    if not has_record(text) or text == layer.customProperty(_OUTDATED):
        text = layer.metadata().abstract()
    record = RunRecord.found_in(text)
    record = record.lying_in(description.folder) if record else None
    if record and (unsaved := layer.property(UNSAVED_SETTINGS)):
        return replace(record, settings=json.loads(unsaved))
    return record


def show_record(layer: QgsVectorLayer, record: RunRecord) -> None:
    """Put it in the layer's metadata, which is all that a temporary layer has."""
    metadata = layer.metadata()
    metadata.setAbstract(with_record(metadata.abstract(), record))
    layer.setMetadata(metadata)
