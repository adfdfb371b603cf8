class LlmLsError(Exception):
    """An expected failure. Its message names the cause and the fix, and is shown to the user as it is."""


class BadRequestError(LlmLsError):
    """The fault lies in a request's parameters. The message names the field."""
