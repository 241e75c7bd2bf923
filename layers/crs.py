"""Keeps CRSs usable across threads.

When a thread exits, QGIS destroys the PROJ object of each cached CRS that the thread created, and so of every copy.
Such a CRS is still valid and has its authority id, but it has no WKT or ellipsoid, and cannot be transformed.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

from qgis.core import QgsCoordinateReferenceSystem, QgsVectorLayer


@contextmanager
def isolate_crs_cache() -> Iterator[None]:
    """CRSs created in the block are not taken from an exited thread, and outlive the current one."""
    QgsCoordinateReferenceSystem.invalidateCache()
    try:
        yield
    finally:
        QgsCoordinateReferenceSystem.invalidateCache()


def get_wkt(crs: QgsCoordinateReferenceSystem) -> str:
    """Empty if `crs` is invalid or has lost its PROJ object."""
    return str(crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED)) if crs.isValid() else ""


def has_lost_definition(crs: QgsCoordinateReferenceSystem) -> bool:
    return bool(crs.isValid()) and not get_wkt(crs)


def rebuild_crs(crs: QgsCoordinateReferenceSystem, layer: QgsVectorLayer | None) -> QgsCoordinateReferenceSystem:
    """A usable equivalent of `crs`, which is the CRS of `layer`. Call it inside `isolate_crs_cache`."""
    rebuilt = next(filter(get_wkt, _generate_candidates(crs, layer)), QgsCoordinateReferenceSystem())
    if math.isfinite(crs.coordinateEpoch()):
        rebuilt.setCoordinateEpoch(crs.coordinateEpoch())
    return rebuilt


def _generate_candidates(
    crs: QgsCoordinateReferenceSystem, layer: QgsVectorLayer | None
) -> Iterator[QgsCoordinateReferenceSystem]:
    """The PROJ string comes last: it is lossy, and QGIS has it only if it was requested before the thread exited."""
    yield QgsCoordinateReferenceSystem(crs.authid())
    proj_string = crs.toProj()
    # If the provider's CRS is intact, `crs` is an override, which the data source does not describe.
    if layer is not None and has_lost_definition(layer.dataProvider().crs()):
        options = QgsVectorLayer.LayerOptions(False)
        options.skipCrsValidation = True
        source_crs = QgsVectorLayer(layer.source(), "", layer.providerType(), options).crs()
        if source_crs.authid() == crs.authid() and proj_string in ("", source_crs.toProj()):
            yield source_crs
    yield QgsCoordinateReferenceSystem.fromProj(proj_string)
