"""An engine that holds one layer's scored network between clicks. It is talked to off the main thread."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from qgis.core import (
    QgsFields,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal

from .. import jobs
from ..algorithms.select_roads import job_for_layer
from ..layers.crs import isolate_crs_cache
from ..runtime.engine_process import Engine, borrow_engine
from ..runtime.environment import engine_python
from ..runtime.progress import Stage
from .layer_values import LayerValues
from .loading import loaded


class Answer(NamedTuple):
    result: jobs.Result
    warnings: list[str]
    values: LayerValues | None = None  # after a load


class _Feedback(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__(False)
        self.warnings: list[str] = []

    def pushWarning(self, text: str) -> None:
        self.warnings.append(text)


class HeldNetwork(QObject):
    """Takes one request at a time."""

    answered = pyqtSignal(object)  # on the main thread, with a Future of an Answer
    _finished = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self._thread = ThreadPoolExecutor(1)
        self._request: Future[Answer] | None = None
        self._feedback = _Feedback()
        self._loan = ExitStack()
        self.engine: Engine | None = None
        self._job_with_previous: jobs.SelectRoads | None = None
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return self._request is not None

    @property
    def is_alive(self) -> bool:
        return self.engine is not None and self.engine.process.poll() is None

    @property
    def follows_previous(self) -> bool:
        """Whether the held selection keeps to the decisions of an earlier one."""
        return self._job_with_previous is not None

    def load(self, layer: QgsVectorLayer) -> None:
        self._watch(self._thread.submit(self._load, layer, QgsVectorLayerFeatureSource(layer), layer.fields()))

    def correct(self, job: jobs.CorrectSelection) -> None:
        self._watch(self._thread.submit(self._run, job))

    def leave_previous(self, job: jobs.CorrectSelection) -> None:
        """As `correct`, but without the earlier selection from now on. That takes a whole run."""
        whole, self._job_with_previous = loaded(self._job_with_previous), None
        whole = replace(whole, keep_percent=job.keep_percent, target_scale=job.target_scale)
        self._watch(self._thread.submit(self._run, replace(whole, previous=None, lock=job.lock)))

    def close(self) -> None:
        """Waits until the thread has let go of the layer."""
        self._request = None
        self._feedback.cancel()
        self._thread.shutdown()
        self._loan.close()

    def _watch(self, request: Future[Answer]) -> None:
        self._request = request
        request.add_done_callback(lambda _: self._finished.emit())

    def _deliver(self) -> None:
        request, self._request = self._request, None
        if request:
            self.answered.emit(request)

    def _load(self, layer: QgsVectorLayer, source: QgsVectorLayerFeatureSource, fields: QgsFields) -> Answer:
        if not self.is_alive:
            self._loan.close()
            self.engine = self._loan.enter_context(borrow_engine(engine_python()))
        context = QgsProcessingContext()
        context.setProject(QgsProject.instance())
        with isolate_crs_cache():
            job, ids = job_for_layer(layer, loaded(self.engine), context, self._feedback)
        job, values = replace(job, hold=True, review=True, split="Never"), LayerValues(source, fields, ids)
        self._job_with_previous = job if job.previous else None
        return self._run(job)._replace(values=values)

    def _run(self, job: jobs.Job) -> Answer:
        try:
            return Answer(loaded(self.engine).run(job, Stage(self._feedback)), self._feedback.warnings)
        finally:
            self._feedback.warnings = []
