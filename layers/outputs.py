"""Layers and files out: checked before the work, written after it, and put in place all together."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeatureSink,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsVectorLayer,
)
from qgis.PyQt import sip

from ..jobs import Refusal
from ..runtime.file_size_limit import detect_file_size_limit
from ..runtime.progress import Stage
from ..runtime.translation import tr
from . import formats
from .arguments import Arguments
from .destinations import Destination, File, LayerFile, PostgisTable, layer_destination
from .field_names import rename_clashing_fields
from .locations import Place, list_layer_files, places_of
from .reading import Layer
from .remembered_run import show_record
from .rows import Rows
from .run_record import RunRecord
from .staging import staging_folder, turn_to_write
from .symbology import Style

_AMOUNT_IN_NAME = re.compile(r" - [^-]+ ([\d.]+%|1:[\d,]+)$")  # an earlier run's, which this one's replaces


class Outputs:
    """The outputs that the user asked for. Use it as a context manager, and `commit` inside the block."""

    def __init__(self, arguments: Arguments) -> None:
        self.arguments = arguments
        self.stage = Stage(arguments.feedback, 90, 100)
        self.destinations: dict[str, Destination] = {}
        self._styles: dict[str, Style] = {}
        self._titles: dict[str, str] = {}
        self._written: list[str] = []
        self._clean_up = ExitStack()
        for definition in arguments.algorithm.destinationParameterDefinitions():
            name = definition.name()
            if definition.type() != "sink":
                if path := arguments.output_file(name):
                    self.destinations[name] = File(path, name)
            elif text := arguments.output_text(name):
                self.destinations[name] = layer_destination(text, name)
        self._refuse_clashes()
        self._check_side_files()
        for name, destination in self.destinations.items():
            if (choice := self._choice(name)) and choice.useRemapping():  # the user chose Append to Layer
                self.destinations[name] = Destination(destination.final, destination.place)
            with self._writing(name):
                self.destinations[name].check()

    def __contains__(self, name: str) -> bool:
        return name in self.destinations

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, *_: object) -> None:
        self._clean_up.close()

    def write_file(self, name: str, content: bytes) -> None:
        if isinstance(destination := self.destinations.get(name), File):
            self._begin(name)
            with self._writing(name):
                destination.staged.write_bytes(content)

    def write_layer(
        self,
        name: str,
        rows: Rows,
        source: Layer,
        style: Style | None,
        amount: str = "",
        record: RunRecord | None = None,
    ) -> None:
        """`amount` goes into the layer's name, and `record` into its metadata."""
        if name not in self:
            return
        destination, crs = self.destinations[name], source.crs
        if record and not ((choice := self._choice(name)) and choice.useRemapping()):
            destination.record = record.lying_in(destination.place.path.parent if destination.place.path else None)
        self._begin(name)
        with self._writing(name):
            if isinstance(destination, LayerFile):
                self._write_to_file(name, destination, rows, crs)
            elif isinstance(destination, PostgisTable):
                self._write_to_postgis(name, destination, rows, crs)
            else:
                rows = formats.convert_json_arrays(rows)
                destination.final = self._write_to_sink(name, self.arguments.values, rows, crs)
                layer = self.arguments.context.temporaryLayerStore().mapLayer(destination.final)
                if destination.record and layer is not None:
                    show_record(layer, destination.record)
        title = self.arguments.algorithm.parameterDefinition(name).description()
        origin = _AMOUNT_IN_NAME.sub("", source.name) if amount else source.name
        self._titles[name] = f"{origin} - {title} {amount}".rstrip()
        if style:
            self._styles[name] = style

    def commit(self) -> dict[str, Any]:
        """Put everything in place, and give the algorithm's results."""
        self.stage.stop_if_cancelled()
        for name in self._written:
            with self._writing(name):
                self.destinations[name].check()
        for name in self._written:
            with self._writing(name):
                self.destinations[name].commit()
        for name, title in self._titles.items():
            self._save_record(self.destinations[name])
            self._load_on_completion(name, title)
        return {name: self.destinations[name].final for name in self._written}

    def styles(self) -> list[tuple[Destination, Style]]:
        """To be applied later, on the main thread."""
        return [(self.destinations[name], style) for name, style in self._styles.items()]

    def _choice(self, name: str) -> QgsProcessingOutputLayerDefinition | None:
        value = self.arguments.values.get(name)
        return value if isinstance(value, QgsProcessingOutputLayerDefinition) else None

    def _options(self, name: str) -> dict[str, Any]:
        choice = self._choice(name)
        return {"fileEncoding": "UTF-8", **(choice.createOptions if choice else {})}

    def _refuse_clashes(self) -> None:
        taken = [(name, place) for name, layer in self.arguments.input_layers().items() for place in places_of(layer)]
        taken += [(name, Place(Path(path).resolve())) for name, path in self.arguments.input_files().items()]
        for name, destination in self.destinations.items():
            for other, place in taken:
                if destination.place.overlaps(place):
                    text = tr("The output {} would overwrite {}: both are {}. Choose another place for the output.")
                    where = place.path or place.layer
                    raise Refusal(text.format(self.arguments.label(name), self.arguments.label(other), where))
            taken.append((name, destination.place))

    def _check_side_files(self) -> None:
        """Raise Refusal if an output, or one of its side files, is a file of an input or of another output."""
        files = {name: list_layer_files(layer) for name, layer in self.arguments.input_layers().items()}
        files |= {name: [Path(path)] for name, path in self.arguments.input_files().items()}
        files |= {name: destination.list_files() for name, destination in self.destinations.items()}
        text = tr("The output {} would overwrite {}, which belongs to {}. Choose another name for the output.")
        for name, destination in self.destinations.items():
            for other, other_files in files.items():
                if other != name and (file := destination.find_overwritten_file(other_files)):
                    raise Refusal(text.format(self.arguments.label(name), file, self.arguments.label(other)))

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            with detect_file_size_limit():
                yield
        except (OSError, QgsProcessingException) as error:
            raise self.destinations[name].unwritable(error) from None

    def _begin(self, name: str) -> None:
        if not self._written:
            # All at once and in one order, so that two runs never wait for each other.
            files = [(output, file.path) for output, file in self.destinations.items() if isinstance(file, File)]
            by_folder = {staging_folder(path): (output, path) for output, path in files}
            for _, (output, path) in sorted(by_folder.items()):
                with self._writing(output):
                    self._clean_up.enter_context(turn_to_write(path, self.stage))
        if isinstance(destination := self.destinations[name], File):
            with self._writing(name):
                destination.staged.parent.mkdir(parents=True)
        self._written.append(name)

    def _write_to_file(self, name: str, file: LayerFile, rows: Rows, crs: QgsCoordinateReferenceSystem) -> None:
        rows = formats.fit(rows, file.driver, self.arguments.feedback)
        encoding, transforms = self._options(name)["fileEncoding"], self.arguments.context.transformContext()
        self._fill(file.open(rows, crs, encoding, transforms), rows)
        file.verify(rows.count)
        formats.warn_of_large_files(file.staged.parent.iterdir(), file.driver, self.arguments.feedback)

    def _write_to_postgis(self, name: str, table: PostgisTable, rows: Rows, crs: QgsCoordinateReferenceSystem) -> None:
        self._clean_up.callback(table.discard)
        uri, rows = table.staged.uri(False), rename_clashing_fields(rows, "PostgreSQL", self.arguments.feedback)
        rows = formats.renumber_key(rows, table.uri.keyColumn())
        self._write_to_sink(name, {name: f"postgis:{uri}"}, rows, crs)
        written = QgsVectorLayer(uri, "", "postgres", QgsVectorLayer.LayerOptions(False))
        if rows.count and written.featureCount() != rows.count:
            raise OSError(tr("some rows did not arrive"))

    def _write_to_sink(self, name: str, values: dict[str, Any], rows: Rows, crs: QgsCoordinateReferenceSystem) -> str:
        """Gives the identifier of the layer."""
        algorithm, context, flags = self.arguments.algorithm, self.arguments.context, QgsFeatureSink.SinkFlags()
        sink, identifier = algorithm.parameterAsSink(
            values, name, context, rows.fields, rows.geometry_type, crs, flags, self._options(name)
        )
        self._fill(sink, rows)
        return str(identifier)

    def _fill(self, sink: QgsFeatureSink, rows: Rows) -> None:
        try:
            done = 0
            for batch in rows.batches:
                self.stage.advance(done := done + len(batch), rows.count)
                if not sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert):
                    raise OSError(sink.lastError())
            if not sink.flushBuffer():
                raise OSError(sink.lastError())
        finally:
            sip.delete(sink)  # closes the file now, whoever still refers to the sink

    def _save_record(self, destination: Destination) -> None:
        try:
            if isinstance(destination, LayerFile):
                destination.save_record()
        except OSError as error:
            text = tr("The run's settings could not be saved with {}: {}. Give them again when you run on that layer.")
            self.arguments.feedback.pushWarning(text.format(destination.final, error))

    def _load_on_completion(self, name: str, title: str) -> None:
        choice, context, identifier = self._choice(name), self.arguments.context, self.destinations[name].final
        if choice and choice.destinationProject and not choice.useRemapping():
            hint = QgsProcessingUtils.LayerHint.Vector
            details = QgsProcessingContext.LayerDetails(choice.destinationName or title, context.project(), name, hint)
            details.project = choice.destinationProject
            details.forceName = not self.destinations[name].place.path or QgsProcessingUtils.tempFolder() in identifier
            details.layerSortKey = self._written.index(name)  # from QGIS 3.32, later layers load on top
            context.addLayerToLoadOnCompletion(identifier, details)
        elif layer := context.temporaryLayerStore().mapLayer(identifier):
            layer.setName(title)
