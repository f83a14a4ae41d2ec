class InputError(ValueError):
    """Input that ratescape refuses. The message names the place and the cause, and may quote user text."""
