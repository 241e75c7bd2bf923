"""The Processing provider."""

from __future__ import annotations

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..algorithms import ALGORITHMS
from ..runtime.engine_process import close_idle_engine
from ..runtime.environment import HOME_SETTING, PYTHON_SETTING
from ..runtime.resources import icon, icon_path
from ..runtime.translation import tr


class RoadSelectorProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "roadselector"

    def name(self) -> str:
        return "Road Selector"

    def icon(self) -> QIcon:
        return icon(self.id())

    def svgIconPath(self) -> str:
        return icon_path(self.id())

    def load(self) -> bool:
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        python_label = tr("Python interpreter of the engine (empty: the one that Set up engine made)")
        home_label = tr("Folder that Set up engine installs into (empty: the usual one)")
        for name, label, kind in (
            (PYTHON_SETTING, python_label, Setting.FILE),
            (HOME_SETTING, home_label, Setting.FOLDER),
        ):
            setting = Setting(self.name(), name, label, "", valuetype=kind)
            ProcessingConfig.addSetting(setting)
            setting.read()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(PYTHON_SETTING)
        ProcessingConfig.removeSetting(HOME_SETTING)
        close_idle_engine()

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())
