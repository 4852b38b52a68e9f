"""Find the fewest training rows whose removal flips a prediction, and prove it by retraining your own estimator.

model = flipset.fit(pipeline, X, y)
result = model.explain(X_test.iloc[[0]])
"""

from ._display import Chart
from ._errors import EngineError, FlipsetError, FlipsetWarning, InputError, TrainerError
from ._fit import fit
from ._model import Model
from ._plot import plot
from ._repair import Repair
from ._results import Prediction, Result, Verification
from ._server import Server
from ._shift import Shift

__all__ = [
    "Chart",
    "EngineError",
    "FlipsetError",
    "FlipsetWarning",
    "InputError",
    "Model",
    "Prediction",
    "Repair",
    "Result",
    "Server",
    "Shift",
    "TrainerError",
    "Verification",
    "fit",
    "plot",
]
