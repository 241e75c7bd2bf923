"""The plugin: adds the Processing provider, the panel and the offer of Set up engine to QGIS, and takes them away."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsApplication
from qgis.gui import QgsGui

from .algorithms.optional_boolean import OptionalBooleanFactory
from .panel.launcher import Launcher
from .processing_provider.provider import RoadSelectorProvider
from .runtime.set_up_offer import SetUpOffer
from .runtime.translation import install_translator


class RoadSelectorPlugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface  # None without a desktop
        self.translator = install_translator()
        self.provider: RoadSelectorProvider | None = None
        self.offer: SetUpOffer | None = None
        self.panel: Launcher | None = None
        self.widget_factory: OptionalBooleanFactory | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = RoadSelectorProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()
        self.offer = SetUpOffer(self.iface.mainWindow())
        self.panel = Launcher(self.iface)
        self.widget_factory = OptionalBooleanFactory()
        QgsGui.processingGuiRegistry().addParameterWidgetFactory(self.widget_factory)

    def unload(self) -> None:
        if self.panel is not None:  # first, since it hands back an engine for the provider to close
            self.panel.remove()
            self.panel = None
        if self.offer is not None:
            self.offer.remove()
            self.offer = None
        if self.widget_factory is not None:
            QgsGui.processingGuiRegistry().removeParameterWidgetFactory(self.widget_factory)
            self.widget_factory = None
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider.id())
            self.provider = None
