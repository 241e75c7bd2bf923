"""How each preset is built and trained."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..jobs import Refusal, Settings
from .architecture import Architecture, check_limit
from .model import Model

_ADAPTING_RATE = 0.01  # at most, when training starts from a model


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture
    members: int  # networks that are averaged, each validated on a fold of its own
    epochs: int
    learning_rate: float
    weight_decay: float
    batch_roads: int  # at most; fewer for a large network
    has_tables: bool
    stops_early: bool  # a mean of networks is better if each runs its course, though each alone is worse


RECIPES = {
    "Recommended": Recipe(
        Architecture("Recommended", "Road", "Res", layers=2, width=32, heads=4, dropout=0.15, pools_strokes=True),
        members=5,
        epochs=60,
        learning_rate=0.012,
        weight_decay=2.0,
        batch_roads=4000,
        has_tables=True,
        stops_early=False,
    ),
    "Paper": Recipe(
        Architecture("Paper", "GAT", "JK", layers=14, width=256, heads=4, dropout=0.1),
        members=1,
        epochs=150,
        learning_rate=0.02,
        weight_decay=0.3,
        batch_roads=1_000_000,
        has_tables=False,
        stops_early=True,
    ),
}


def recipe_for(settings: Settings, start: Model | None = None) -> Recipe:
    """The preset's recipe, with every value that the user set."""
    if settings.preset not in RECIPES:
        raise Refusal(f'"{settings.preset}" is not a preset. Choose {" or ".join(RECIPES)}.')
    recipe = RECIPES[start.architecture.preset if start else settings.preset]
    if start:
        architecture = start.architecture.with_settings(replace(settings, preset=start.architecture.preset))
        if replace(architecture, dropout=start.architecture.dropout) != start.architecture:
            raise Refusal("A start model keeps its own convolution, depth, layers, width and heads. Leave those unset.")
        recipe = replace(recipe, learning_rate=min(recipe.learning_rate, _ADAPTING_RATE), stops_early=True)
    else:
        architecture = recipe.architecture.with_settings(settings)
    if settings.epochs is not None:
        check_limit("epochs", settings.epochs)
    return replace(recipe, architecture=architecture, epochs=settings.epochs or recipe.epochs)
