"""Trains a PyTorch model or a table with differential privacy, through Noisefloor's programs.

run = noisefloor.train(model, train_set, test_set, target_epsilon=3)
run = noisefloor.train("patients.csv", label="outcome")
noisefloor.open(model, train_set)
"""

from .accounting import calibrate, epsilon
from .errors import Error, InputError, ProgramNotFoundError
from .run import Run
from .training import open, train

__all__ = [
    "Error",
    "InputError",
    "ProgramNotFoundError",
    "Run",
    "calibrate",
    "epsilon",
    "open",
    "train",
]
