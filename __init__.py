"""Road Selector: learn which roads stay at a smaller map scale."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import (
        Comparison,
        DualGraph,
        Evaluation,
        Generalization,
        Model,
        Refusal,
        Report,
        Review,
        RoadSelectorWarning,
        build_dual_graph,
        compare_models,
        evaluate,
        generalize_roads,
        review_roads,
        select_roads,
        train_selector,
    )

__all__ = [
    "Comparison",
    "DualGraph",
    "Evaluation",
    "Generalization",
    "Model",
    "Refusal",
    "Report",
    "Review",
    "RoadSelectorWarning",
    "build_dual_graph",
    "compare_models",
    "evaluate",
    "generalize_roads",
    "review_roads",
    "select_roads",
    "train_selector",
]


def __getattr__(name: str) -> Any:
    # The Python API loads on first use, because neither QGIS nor the engine's environment has its packages.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


def classFactory(iface: Any) -> Any:
    # Imported here because the engine loads this package too, and has no QGIS.
    from .runtime.head_start import start_engine_for_command_line

    start_engine_for_command_line()
    from .plugin import RoadSelectorPlugin

    return RoadSelectorPlugin(iface)
