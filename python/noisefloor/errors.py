"""The exceptions that the package raises."""


class Error(RuntimeError):
    """Noisefloor failed."""


class InputError(Error, ValueError):
    """Noisefloor refused the model, the data or a setting. The message says what to change."""


class ProgramNotFoundError(Error, FileNotFoundError):
    """Noisefloor's programs are not installed, or not where the package looks."""
