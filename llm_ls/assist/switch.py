"""Whether the server may work on a document without being asked by hand, and if not, why."""

from llm_ls.assist.context.secrets import is_secret
from llm_ls.assist.document import Document
from llm_ls.backends.backend import Backend

SECRET = "This kind of file holds secrets. Ask by hand."
STOPPED = "`llm-ls stop` has unloaded the model. It loads again when you type."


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
    if backend.status.was_stopped:
        return STOPPED
    if backend.status.state == "downloading":
        return f"The model is still downloading ({backend.status.progress or 0:.0%})."
    return None
