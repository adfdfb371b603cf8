from typing import Literal, NamedTuple


class LlmLsError(Exception):
    """An expected failure. Its message names the cause and the fix, and is shown to the user as it is."""


class BadRequestError(LlmLsError):
    """The fault lies in a request's parameters. The message names the field."""


class SettingNames(NamedTuple):
    """The settings that a model comes from. Its host cannot know them, since it may serve several roles."""

    model: str = "model"
    context_tokens: str = "contextTokens"


class Fix(NamedTuple):
    """A sentence that says to change one of a model's settings, with the words on each side of its name."""

    before: str
    setting: Literal["model", "context_tokens"]
    after: str = "."


class SettingError(LlmLsError):
    """A failure to load a model, which a change to one of its settings would mend."""

    def __init__(self, cause: str, fix: Fix) -> None:
        super().__init__(failure_message(cause, fix, SettingNames()))
        self.cause, self.fix = cause, fix


def failure_message(cause: str, fix: Fix | None, names: SettingNames) -> str:
    if fix:
        return f"{cause} {fix.before} {getattr(names, fix.setting)}{fix.after}"
    return cause if names == SettingNames() else f"{names.model}: {cause}"
