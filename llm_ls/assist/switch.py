"""Whether the server may work on a document without being asked by hand, and if not, why."""

from llm_ls.assist.context.secrets import is_secret
from llm_ls.assist.document import Document
from llm_ls.backends.backend import Backend
from llm_ls.core.results import ModelStatus

SECRET = "This kind of file holds secrets. Ask by hand."


def why_off(document: Document) -> str | None:
    """Why nothing is done here of the server's own accord: no loading, and no work ahead."""
    if is_secret(document):
        return SECRET
    return "Suggestions are switched off for this document." if document.is_switched_off else None


def why_not_unasked(document: Document, backend: Backend) -> str | None:
    """Why an automatic request, for a suggestion or for next words, gets nothing."""
    if is_secret(document):
        return SECRET
    if backend.cannot_load:
        return backend.status.error or "The model failed a moment ago."
    return why_unavailable(backend.status)


def why_unavailable(model: ModelStatus) -> str | None:
    """Why a model that has not failed cannot answer soon."""
    if model.was_stopped:
        return "`llm-ls stop` has unloaded the model. It loads again when you type."
    return f"The model is still downloading ({model.progress or 0:.0%})." if model.state == "downloading" else None
