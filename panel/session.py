"""The review of one layer: keeps its selection in step with its locks and its amount."""

from __future__ import annotations

from concurrent.futures import Future
from typing import NamedTuple

from qgis.core import QgsProcessingException, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from .. import jobs
from ..layers.remembered_run import read_run
from ..runtime.environment import SetUpNeeded
from ..runtime.set_up_offer import announcer
from ..runtime.translation import tr
from .amount import Amount
from .held_network import Answer, HeldNetwork
from .layer_edits import LayerEdits
from .layer_values import Change, LayerValues
from .loading import loaded
from .stretches import Stretches

_FIELDS = ("sel_keep", "sel_rank", "sel_scale", "sel_lock")
_PAUSE_MS = 300  # edits come in bursts, and the engine is asked after the last


def is_selection(layer: object) -> bool:
    return isinstance(layer, QgsVectorLayer) and all(layer.fields().lookupField(name) >= 0 for name in _FIELDS)


class _Step(NamedTuple):
    """An Undo step that waits for the engine to say what follows from it."""

    text: str
    locks: jobs.Column  # all of them, after this step
    rows: list[int]  # whose lock it sets; that much is in the layer already
    lock: int | None = None
    amount: Amount | None = None


class Session(QObject):
    """Only a correction writes. After Undo or a change to the network it counts what differs, and leaves Redo alone."""

    changed = pyqtSignal()

    def __init__(self, layer: QgsVectorLayer) -> None:
        super().__init__()
        self.layer = layer
        self.stretches: Stretches | None = None
        self.amount = Amount()  # that the layer remembers
        self.figures: dict[str, float] = {}
        self.warnings: list[str] = []
        self.problem = ""  # why the engine gave no answer
        self.out_of_step = 0  # roads whose sel_keep is not what the locks and the amount give

        self._steps: list[_Step] = []  # the oldest first; they are the newest on the Undo stack
        self._needs_check = True  # the layer has changed since the engine was last asked
        self._answer_is_stale = False  # or since the request that the engine is working on
        self._has_typed_locks = False  # locks with no step, whose consequences are still to be written
        self._loaded_amount = self._asked_amount = self._listed_amount = Amount()

        self._pause = QTimer(self)
        self._pause.setSingleShot(True)
        self._pause.timeout.connect(self._ask)
        self.network = HeldNetwork()
        self.network.answered.connect(self._answered)
        self._edits = LayerEdits(layer)
        self._edits.network_changed.connect(self.reload)
        self._edits.locks_typed.connect(self._locks_typed)
        self._edits.history_moved.connect(self._check)
        self._pause.start(0)

    def close(self) -> None:
        self._pause.stop()
        self._edits.close()
        self.network.close()

    @property
    def values(self) -> LayerValues | None:
        return self._edits.values

    @property
    def is_busy(self) -> bool:
        return self.network.is_busy or self._pause.isActive()

    @property
    def can_write(self) -> bool:
        return self._edits.can_write

    def stretch_around(self, row: int) -> list[int]:
        """The rows of its stretch that still share its decision."""
        is_kept = loaded(self.values).is_kept
        return [other for other in loaded(self.stretches).around(row) if is_kept(other) == is_kept(row)]

    def set_lock(self, rows: list[int], lock: int | None) -> None:
        """1 keeps, 0 drops and None unlocks. The lock is written at once, and the rest when the engine answers."""
        if not (self.values and self.can_write) or not (changes := self._lock_changes(rows, lock)):
            return
        text = {1: tr("Keep roads"), 0: tr("Drop roads"), None: tr("Unlock roads")}[lock]
        if self._write(text, changes):
            self._add(_Step(text, self.values.locks(), rows, lock))

    def apply(self, amount: Amount | None = None) -> None:
        """Write the selection for this amount, or for the one that the layer has."""
        if self.values:
            text = tr("Change the amount of roads") if amount else tr("Update the selection")
            self._add(_Step(text, self.values.locks(), [], amount=amount))

    def reload(self) -> None:
        """Read the layer and score it again."""
        had_values, self._edits.values, self.stretches = self.values is not None, None, None
        self._check()
        if had_values:
            self.changed.emit()

    def _add(self, step: _Step) -> None:
        if not self.network.is_alive:
            self._has_typed_locks = True  # what follows from them is written once the engine is back
            self._fail(self.problem or tr("The engine has stopped."))
            return
        if not self._steps:
            self._answer_is_stale = True
        self._steps.append(step)
        self._ask()

    def _locks_typed(self) -> None:
        self._has_typed_locks = True

    def _check(self) -> None:
        """Someone else has changed the layer, so our steps are no longer the newest."""
        if self.layer.undoStack().canRedo() or not self.layer.isEditable():
            self._has_typed_locks = False
        elif any(step.rows for step in self._steps):
            self._has_typed_locks = True
        self._steps.clear()
        self._needs_check = self._answer_is_stale = True
        was_busy = self._pause.isActive()
        self._pause.start(_PAUSE_MS)
        if not was_busy:
            self.changed.emit()

    def _ask(self) -> None:
        """Give the engine its next request, if it is free and there is one."""
        if not self.network.is_busy:
            settings = read_run(self.layer) or {}
            new_amount = self._steps[0].amount if self._steps else None
            self.amount = Amount.of(settings)
            self._asked_amount, self._answer_is_stale = new_amount or self.amount, False
            if self._needs_check and (self.values is None or self._is_beyond_correcting("PREVIOUS" in settings)):
                self._load()
            elif self.values and self.network.is_alive and (self._steps or self._needs_check):
                self._correct(self._steps[0].locks if self._steps else self.values.locks(), bool(new_amount))
            self._needs_check = False
        self.changed.emit()

    def _is_beyond_correcting(self, has_previous: bool) -> bool:
        """Undo and Redo can lead to settings that the engine cannot reach from those that it holds."""
        lost_usual_amount = self.amount == Amount() and self._loaded_amount != Amount()
        return lost_usual_amount or has_previous != self.network.follows_previous

    def _correct(self, locks: jobs.Column, is_apply: bool) -> None:
        # The engine knows best what the amount that it loaded means, as for a layer with roads deleted.
        amount = Amount() if self._asked_amount == self._loaded_amount and not is_apply else self._asked_amount
        job = jobs.CorrectSelection(locks, *amount, review=self._asked_amount != self._listed_amount)
        if is_apply and self.network.follows_previous:
            self._loaded_amount = amount
            self.network.leave_previous(job)
        else:
            self.network.correct(job)

    def _load(self) -> None:
        self._edits.values = self.stretches = None
        self._loaded_amount = self._asked_amount
        self.problem = _obstacle(self.layer)
        if not self.problem:
            self.network.load(self.layer)

    def _answered(self, request: Future[Answer]) -> None:
        try:
            answer = request.result()
        except (jobs.Refusal, OSError, QgsProcessingException) as refusal:
            if isinstance(refusal, SetUpNeeded):
                announcer.set_up_needed.emit(str(refusal))
            if not (self._answer_is_stale and self.network.is_alive):
                self._has_typed_locks |= any(step.rows for step in self._steps)
                self._fail(str(refusal))
        else:
            if self.layer.isEditCommandActive():  # another tool is in the middle of an edit
                self._check()
            elif not self._answer_is_stale:
                self._take(answer)
        if not self._pause.isActive():
            self._ask()

    def _take(self, answer: Answer) -> None:
        result = answer.result
        self.problem, self.warnings, self.figures = "", answer.warnings, result.figures
        self._edits.values = values = loaded(answer.values or self.values)
        if "STRETCHES" in result.tables:
            self.stretches, self._listed_amount = Stretches(result), self._asked_amount

        self.out_of_step = 0
        if self._steps:
            self._complete_oldest_step(values, result)
        elif self._has_typed_locks and self.layer.isEditable():
            if changes := values.differences(result.columns):
                self._write(tr("Update the selection"), changes)
        else:
            self.out_of_step = len(values.differences({"sel_keep": result.columns["sel_keep"]}))
        self._has_typed_locks = False

    def _complete_oldest_step(self, values: LayerValues, result: jobs.Result) -> None:
        """Write it again with what follows from it, so that one Undo takes back both."""
        self._edits.take_back(sum(bool(step.rows) for step in self._steps))
        step = self._steps.pop(0)
        changes = values.changes_to("sel_lock", step.rows, step.lock) + values.differences(result.columns)
        if changes or step.amount:
            self._write(step.text, changes, step.amount)
        for later in self._steps:
            if later.rows:
                self._write(later.text, self._lock_changes(later.rows, later.lock))

    def _lock_changes(self, rows: list[int], lock: int | None) -> list[Change]:
        values = loaded(self.values)
        decisions = [] if lock is None else values.changes_to("sel_keep", rows, lock)
        return values.changes_to("sel_lock", rows, lock) + decisions

    def _write(self, text: str, changes: list[Change], amount: Amount | None = None) -> bool:
        if self._edits.write(text, changes, amount):
            return True
        self._fail(tr("The layer cannot be edited. Save a copy as a GeoPackage, and review that."))
        return False

    def _fail(self, problem: str) -> None:
        self.problem = problem
        self._steps.clear()
        self.changed.emit()


def _obstacle(layer: QgsVectorLayer) -> str:
    if not is_selection(layer) or read_run(layer) is None:
        return tr("This layer does not remember a run of Select roads. Run that on it, and review its Selection.")
    if layer.subsetString():
        return tr("The layer is filtered, and a selection needs the whole network. Clear the filter to review it.")
    return ""
