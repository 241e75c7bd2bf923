"""Layers in: a source of features becomes the engine's arrays."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import islice
from math import nan

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsExpression,
    QgsExpressionContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsProcessingFeatureSource,
    QgsWkbTypes,
)

from ..jobs import MAX_ROADS, Column, Refusal, Shapes
from ..runtime.progress import BATCH, Stage
from ..runtime.translation import tr
from .crs import get_wkt
from .fields import REAL, WHOLE, find_name, primitive
from .file_references import strip_directory
from .spool import Spool

# A held feature takes a kilobyte or two. A larger layer is read again when it is needed, to leave memory to the engine.
HELD_FEATURES = 400_000

Batch = tuple[np.ndarray, list[QgsFeature]]  # row numbers, and their features


class Layer:
    """A source of features. Its fields are known at once; its features once `read` has run."""

    def __init__(
        self,
        source: QgsProcessingFeatureSource,
        crs: QgsCoordinateReferenceSystem,
        stage: Stage,
        only_lines: bool,
        clean_up: ExitStack | None,
    ) -> None:
        """With `only_lines`, the points and polygons of a layer of mixed types are no rows. `clean_up` is Spool's."""
        self.source = source
        self.crs = crs  # use it instead of source.sourceCrs(), which may have lost its definition
        self.stage = stage
        self.name: str = strip_directory(source.sourceName())  # reports show it
        self.fields = source.fields()
        self.ids = np.empty(0, np.int64)  # the feature id of each row
        self.has_multipart = False  # which GeoJSON allows in a layer of single lines
        self.fid_is_key = True  # the field "fid", if there is one, can be a GeoPackage's key without loss
        self.has_unsaved_fid = False
        self.scores: Column | None = None
        self._held: list[Batch] | None = None
        self._only_lines = only_lines
        self._has_left_out = False
        self._clean_up = clean_up
        self._columns: dict[str, Column] = {}  # by field

    def find_field(self, name: str) -> str | None:
        return find_name(name, self.fields.names())

    def field(self, name: str, remedy: str = "") -> str:
        """The layer's spelling of a field's name."""
        if (found := self.find_field(name)) is None:
            text = tr('The layer "{}" has no field "{}". {} Its fields are: {}.')
            names = ", ".join(self.fields.names()) or tr("none")
            raise Refusal(text.format(self.name, name, remedy or tr("Choose another field."), names))
        return found

    def first_features(self) -> list[QgsFeature]:
        """A sample that needs no `read`."""
        return next(filter(None, map(self._rows_among, self._fetch(QgsFeatureRequest()))), [])

    def sample_features(self, max_count: int) -> list[QgsFeature]:
        """Return at most `max_count` features, spread evenly over the rows that `read` saw."""
        step = len(self.ids) // max_count + 1
        if self._held is not None:
            return [feature for rows, features in self._held for feature in features[-rows[0] % step :: step]]
        request = QgsFeatureRequest().setFilterFids(self.ids[::step].tolist())
        request.setFlags(QgsFeatureRequest.Flag.NoGeometry)
        return [feature for features in self._fetch(request) for feature in features]

    def stated_count(self) -> int:
        """What the source says, which may be an estimate, or -1."""
        self._refuse_too_many(count := int(self.source.featureCount()))
        return count

    def read(self, fields: Iterable[str] = (), score_field: str | None = None) -> Shapes:
        """The columns of `fields` are made in the same pass, and so is `scores`."""
        total, left_out, kinds = self.stated_count(), 0, set()
        spool, sizes, ids, keys = Spool(self._clean_up), array("q", [0]), array("q"), array("q")
        coders = {field: _Coder(self.fields.names().index(field)) for field in fields}
        fid, scores = self.fields.lookupField("fid"), array("d")
        score = self.fields.names().index(score_field) if score_field else -1
        has_scores = score >= 0 and self.fields.at(score).type() == REAL
        has_keys = fid >= 0 and self.fields.at(fid).type() in WHOLE
        self._held = []
        for features in self._fetch(QgsFeatureRequest()):
            rows, wkb = [], []
            for feature in features:
                geometry = feature.geometry()
                kind = geometry.wkbType()
                if self._only_lines and _is_point_or_polygon(kind):
                    continue
                kinds.add(kind)
                if _is_curved(kind):
                    geometry = QgsGeometry(geometry.constGet().segmentize())
                rows.append(feature)
                wkb.append(geometry.asWkb())
            left_out += len(features) - len(rows)
            sizes.extend(map(len, wkb))
            ids.extend([feature.id() for feature in rows])
            if has_keys:
                keys.extend([key if isinstance(key := feature[fid], int) else -1 for feature in rows])
            if has_scores:
                scores.extend([one if isinstance(one := feature[score], float) else nan for feature in rows])
            for coder in coders.values():
                coder.codes.extend(coder.codes_of(rows))
            if self._held is None or max(total, len(ids)) > HELD_FEATURES:
                self._held = None
            elif rows:
                self._held.append((np.arange(len(ids) - len(rows), len(ids)), rows))
            spool.add(wkb, is_large=self._held is None)
            self._refuse_too_many(len(ids))
            self.stage.advance(len(ids), total)
        self.ids, self.has_multipart = np.asarray(ids), any(map(QgsWkbTypes.isMultiType, kinds))
        self._columns = {field: Column(field, list(c.seen), np.asarray(c.codes)) for field, c in coders.items()}
        if score_field:  # nearly all differ, so as Python's objects they would take ten times the memory
            own = Column(score_field, np.asarray(scores), np.arange(len(scores), dtype=np.int32))
            self.scores = own if has_scores else self.column(score_field)
        self.has_unsaved_fid = bool((np.asarray(keys) < 0).any())
        self.fid_is_key = fid < 0 or (has_keys and not self.has_unsaved_fid and bool(np.diff(np.sort(keys)).all()))
        if left_out:
            self._has_left_out = True
            text = tr('The layer "{}" also has points or polygons ({:,}). Only its lines are read and written.')
            self.stage.feedback.pushInfo(text.format(self.name, left_out))
        return Shapes(spool.finished(), np.cumsum(sizes), get_wkt(self.crs), self.name)

    def batches(self, only_fields: list[int] | None = None) -> Iterator[Batch]:
        """Every row that `read` saw, once, in any order. Change copies of the features, never these."""
        for batch in self._read_again(only_fields) if self._held is None else self._held:
            self.stage.stop_if_cancelled()
            yield batch

    def column(self, field: str) -> Column:
        """It takes another pass over the layer, unless `read` was given the field."""
        self.read_columns([field])
        return self._columns[field]

    def read_columns(self, fields: Iterable[str]) -> None:
        """Make the columns of those `fields` that `read` was not given, in one pass over the layer."""
        coders = {field: _Coder(self.fields.names().index(field)) for field in fields if field not in self._columns}
        if not coders:
            return
        codes = {field: np.empty(len(self.ids), np.int32) for field in coders}
        for rows, features in self.batches([coder.index for coder in coders.values()]):
            for field, coder in coders.items():
                codes[field][rows] = coder.codes_of(features)
        self._columns.update({field: Column(field, list(coder.seen), codes[field]) for field, coder in coders.items()})

    def matching(self, text: str, context: QgsExpressionContext, what: str) -> np.ndarray:
        """Whether an expression holds, for each feature."""
        unusable = tr("The expression under {} cannot be used: {}. Correct it, or leave it empty.")
        if QgsExpression(text).hasParserError():
            raise Refusal(unusable.format(what, " ".join(QgsExpression(text).parserErrorString().split())))
        expression = QgsExpression(f"CASE WHEN ({text}\n) THEN 1 ELSE 0 END")  # true as QGIS's own filters see it
        for name in expression.referencedColumns() - {QgsFeatureRequest.ALL_ATTRIBUTES}:
            if self.fields.lookupField(name) < 0:  # QGIS would take it for NULL, and match nothing
                cause = tr("there is no field \"{}\" (text needs 'single quotes')").format(name)
                raise Refusal(unusable.format(what, cause))
        context.setFields(self.fields)
        expression.prepare(context)
        matches = np.zeros(len(self.ids), bool)
        for rows, features in self.batches():
            for row, feature in zip(rows.tolist(), features):
                context.setFeature(feature)
                matches[row] = expression.evaluate(context) == 1
                if expression.hasEvalError():
                    raise Refusal(unusable.format(what, expression.evalErrorString()))
        return matches

    def describe(self, row: int) -> str:
        """A feature as its user would know it: its id, and its name if it has one."""
        feature = next(self._fetch(QgsFeatureRequest(int(self.ids[row]))))[0]
        names = [name for name in self.fields.names() if any(word in name.lower() for word in ("name", "ref", "num"))]
        names.sort(key=lambda name: "name" not in name.lower())
        known = [f"{name} = {value}" for name in names if (value := primitive(feature[name])) not in (None, "")]
        return tr("feature {}").format(feature.id()) + (f" ({known[0]})" if known else "")

    def _fetch(self, request: QgsFeatureRequest) -> Iterator[list[QgsFeature]]:
        # The engine reports unusable lines itself. QGIS's check would drop them, or stop the run.
        features = self.source.getFeatures(request, QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks)
        while batch := list(islice(features, BATCH)):
            yield batch

    def _rows_among(self, features: list[QgsFeature]) -> list[QgsFeature]:
        return [one for one in features if not (self._only_lines and _is_point_or_polygon(one.geometry().wkbType()))]

    def _read_again(self, only_fields: list[int] | None) -> Iterator[Batch]:
        """Rows are found by id, since a database promises no order."""
        request = QgsFeatureRequest()
        if only_fields is not None and not self._has_left_out:
            request.setFlags(QgsFeatureRequest.Flag.NoGeometry).setSubsetOfAttributes(only_fields)
        batches = self._fetch(request)
        order, found = np.argsort(self.ids), np.zeros(len(self.ids), bool)
        changed = Refusal(tr('The layer "{}" changed during the run. Run again.').format(self.name))
        for features in filter(None, map(self._rows_among, batches)) if self._has_left_out else batches:
            ids = np.array([feature.id() for feature in features])
            rows = order.take(np.searchsorted(self.ids, ids, sorter=order), mode="clip")
            if (self.ids[rows] != ids).any():
                raise changed
            found[rows] = True
            yield rows, features
        if not found.all():
            raise changed

    def _refuse_too_many(self, count: int) -> None:
        if count > MAX_ROADS:
            text = tr('The layer "{}" has more than the limit of {:,} features. Filter it.')
            raise Refusal(text.format(self.name, MAX_ROADS))


class _Coder:
    """Numbers the values of one field, in the order that they are met."""

    def __init__(self, index: int) -> None:
        self.index = index
        self.seen: dict[object, int] = {}
        self.codes = array("i")

    def codes_of(self, features: list[QgsFeature]) -> list[int]:
        seen, index = self.seen, self.index
        return [seen.setdefault(primitive(feature[index]), len(seen)) for feature in features]  # attribute() is slower


_is_curved = cache(QgsWkbTypes.isCurvedType)


@cache
def _is_point_or_polygon(kind: QgsWkbTypes.Type) -> bool:
    types = QgsWkbTypes.GeometryType
    return QgsWkbTypes.geometryType(kind) in (types.PointGeometry, types.PolygonGeometry)
