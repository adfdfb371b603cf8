"""Which model serves a document, and why llm-ls may not work on it unasked."""

from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Role
from llm_ls.core.results import ModelStatus
from llm_ls.project.document import Document
from llm_ls.project.secrets import is_secret
from llm_ls.project.snooze import SNOOZE
from llm_ls.syntax.languages import is_prose

SECRET = "This kind of file holds secrets, so it gets a suggestion only when you ask for one by hand."


def role_of(language_id: str) -> Role:
    return Role.PROSE if is_prose(language_id) else Role.CODE


def why_no_background_work(document: Document) -> str | None:
    """Why this document must neither load a model nor be prefetched for, or None if it may."""
    return why_off(document) or SNOOZE.reason


def why_off(document: Document) -> str | None:
    """Why this document is to be left alone, and kept out of the work on others. A snooze is no such reason."""
    if is_secret(document):
        return SECRET
    return "Suggestions are switched off for this document." if document.is_switched_off else None


def why_not_automatic(document: Document, backend: Backend) -> str | None:
    """Why a request that typing made, for a suggestion or for next words, gets nothing. None if it may go ahead."""
    if is_secret(document):
        return SECRET
    if reason := SNOOZE.reason:
        return reason
    if backend.is_backing_off:
        return backend.status.error or "The model failed a moment ago."
    return why_unavailable(backend.status)


def why_unavailable(model: ModelStatus) -> str | None:
    """Why a model that has not failed cannot answer soon, or None if it can."""
    if model.was_stopped:
        return "`llm-ls stop` has unloaded the model. It loads again when you type."
    return f"The model is still downloading ({model.progress or 0:.0%})." if model.state == "downloading" else None
