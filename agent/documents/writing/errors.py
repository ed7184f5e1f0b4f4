"""Why a file cannot be written."""


class UnwritableError(ValueError):
    """The text cannot become a file of that format. The message says what to do instead."""
