class InvalidLogInputError(Exception):
    """A log or robots.txt is invalid. The message states the cause, for the user."""


class AnalysisDeletedError(Exception):
    """The analysis was deleted while its logs were being read."""
