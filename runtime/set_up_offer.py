"""In the desktop, a run that finds no fit engine leads to Set up engine with one click."""

from __future__ import annotations

from typing import Any

from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt, QTimer, pyqtSignal, pyqtSlot
from qgis.PyQt.QtWidgets import QApplication, QDialog, QMessageBox, QWidget

from .translation import tr

_QUIET_MS = 500  # the rows of a batch fail one after another, and the offer waits for the last


class _Announcer(QObject):
    set_up_needed = pyqtSignal(str)


announcer = _Announcer()  # runs call it from any thread; without a desktop, nothing listens


class SetUpOffer(QObject):
    """Asks in a box of its own, since an algorithm's dialog may cover the message bar. It never blocks a script."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.dialog: Any = None  # Set up engine's: a QDialog, or from QGIS 4.2 a QWidget in a dialog or a dock
        self.box = QMessageBox(window)
        self.box.setWindowTitle("Road Selector")
        self.box.setIcon(QMessageBox.Icon.Information)
        self.box.setTextFormat(Qt.TextFormat.PlainText)
        self.box.setInformativeText(tr("Run Set up engine now? It makes a large download, and takes some minutes."))
        set_up = self.box.addButton(tr("Set up engine"), QMessageBox.ButtonRole.AcceptRole)
        self.box.addButton(tr("Not now"), QMessageBox.ButtonRole.RejectRole)
        self.box.setDefaultButton(set_up)
        # Queued, so that the box has closed by then.
        set_up.clicked.connect(self._set_up, Qt.ConnectionType.QueuedConnection)
        self.timer = QTimer(self)
        self.timer.setSingleShot(True)
        self.timer.timeout.connect(self.box.show)
        announcer.set_up_needed.connect(self._offer)

    def remove(self) -> None:
        """Take away all that the offer put on the desktop, and stop a set-up that it started."""
        announcer.set_up_needed.disconnect(self._offer)
        self.timer.stop()
        if dialog := self._living_dialog():
            # QGIS shows the dialog again when a cancelled run ends.
            dialog.algorithmFinished.connect(dialog.close, Qt.ConnectionType.QueuedConnection)
            dialog.cancelButton().click()
            dialog.close()
        self.box.close()
        self.box.deleteLater()
        self.deleteLater()

    def _living_dialog(self) -> Any:
        """QGIS deletes an algorithm's dialog once it is closed and its run has ended."""
        return None if self.dialog is None or sip.isdeleted(self.dialog) else self.dialog

    @pyqtSlot(str)
    def _offer(self, reason: str) -> None:
        dialog = self._living_dialog()
        if dialog and not dialog.runButton().isEnabled():  # already at work: show how far it is
            _show_dialog(dialog)
        elif not self.box.isVisible():
            cause, stop, _ = reason.partition(". ")  # the rest says how to do by hand what the button does
            self.box.setText(cause + stop)
            self.timer.start(_QUIET_MS)

    @pyqtSlot()
    def _set_up(self) -> None:
        from processing import createAlgorithmDialog  # needs the desktop

        if earlier := self._living_dialog():
            earlier.close()
        self.dialog = createAlgorithmDialog("roadselector:setupengine")
        # A modal dialog, such as the model designer's Run, would lock any other kind out.
        if isinstance(window := self.dialog.window(), QDialog):
            window.hide()  # QGIS 4.2 shows it on construction, and a change of modality needs a hidden window
            window.setModal(QApplication.activeModalWidget() is not None)
        _show_dialog(self.dialog)
        self.dialog.runButton().click()


def _show_dialog(dialog: Any) -> None:
    if hasattr(dialog, "showWidget"):  # from QGIS 4.2, where show() does not show the enclosing dialog or dock
        dialog.showWidget()
    else:
        dialog.show()
        dialog.raise_()
