"""Which model the settings mean for code, and which for the notebook."""

from llm_ls.core.settings import Settings
from llm_ls.core.wire import Load
from llm_ls.models.sources import PROSE_DEFAULT, locate


def code_load(settings: Settings) -> Load:
    return Load(settings.model, settings.context_tokens, settings.gpu_layers, settings.threads)


def lacks_prose_model(settings: Settings) -> bool:
    return not (settings.notebook_model or settings.model or locate(PROSE_DEFAULT))


def notebook_load(settings: Settings, default: str | None = None) -> Load:
    """Equal to the code's load where one model serves both."""
    model = default if lacks_prose_model(settings) else settings.notebook_model or settings.model or PROSE_DEFAULT
    context_tokens = settings.notebook_context_tokens or (settings.context_tokens if model == settings.model else None)
    return Load(model, context_tokens, settings.gpu_layers, settings.threads)
