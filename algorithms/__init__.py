"""The Processing algorithms, one in each file."""

from .build_dual_graph import BuildDualGraph
from .compare_models import CompareModels
from .evaluate import Evaluate
from .generalize_roads import GeneralizeRoads
from .select_roads import SelectRoads
from .set_up_engine import SetUpEngine
from .train_selector import TrainSelector

ALGORITHMS = [SetUpEngine, SelectRoads, GeneralizeRoads, TrainSelector, Evaluate, BuildDualGraph, CompareModels]
