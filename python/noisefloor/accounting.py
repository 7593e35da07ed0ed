"""What a run costs, and the noise that a budget allows. Each keyword is a flag of the program."""

import math

from .programs import call, flags
from .settings import OTHER_NAMES


def _flags(options: dict[str, object], **named: object) -> list[str]:
    return flags(named | {OTHER_NAMES.get(name, name): value for name, value in options.items()})


def epsilon(
    noise_multiplier: float | None = None,
    *,
    sample_rate: float | None = None,
    steps: int | None = None,
    dataset_size: int | None = None,
    batch_size: int | None = None,
    epochs: float | None = None,
    delta: float = 1e-5,
    accountant: str = "prv",
    **options: object,
) -> float:
    """The ε of the training steps alone. It is infinite without noise.

    Give `sample_rate`, or `dataset_size` and `batch_size`; and `steps` or `epochs`.
    """
    spent = call("epsilon", *_flags(**locals()))["epsilon"]
    return math.inf if spent is None else float(spent)


def calibrate(
    target_epsilon: float | None = None,
    *,
    sample_rate: float | None = None,
    steps: int | None = None,
    dataset_size: int | None = None,
    batch_size: int | None = None,
    epochs: float | None = None,
    delta: float = 1e-5,
    accountant: str = "prv",
    **options: object,
) -> float:
    """The least noise multiplier that keeps the training steps within `target_epsilon`."""
    return float(call("calibrate", *_flags(**locals()))["noise_multiplier"])
