class InvalidInputError(ValueError):
    """The arguments of a service are invalid. The message is shown to the user; the API responds with 400."""
