"""What Heliaster raises on purpose. Each message is one line: the file, the cause and the remedy."""


class HeliasterError(Exception):
    """The base of every error that a user can put right."""


class InputError(HeliasterError, ValueError):
    """A file, table or setting cannot be used as given."""


class OutputError(HeliasterError):
    """A result cannot be written where it was asked for."""


class ServiceError(HeliasterError):
    """An archive could not be reached, or did not answer with data."""


class MissingExtraError(HeliasterError, ImportError):
    """An optional dependency is not installed."""
