"""All that is known of the user's project under one set of settings."""

from collections.abc import Callable

from llm_ls.core.settings import Settings
from llm_ls.project.availability import why_no_background_work
from llm_ls.project.document import Document
from llm_ls.project.gate import ContextGate
from llm_ls.project.index import Index
from llm_ls.project.view import ParsedFiles, ProjectView
from llm_ls.project.workspace import Workspace


class Project:
    def __init__(self, workspace: Workspace, on_note: Callable[[str | None], object] = lambda _: None) -> None:
        """`on_note` is told, in any thread, what the index has had to leave out."""
        self.workspace = workspace
        self._on_note = on_note
        self._settings: Settings | None = None  # nothing is read before the user's `exclude` is known
        self._parsed = ParsedFiles()
        self._gate = ContextGate(["*"], workspace)
        self.index = Index(workspace, self._gate, on_note)

    def configure(self, settings: Settings) -> None:
        if not self._settings or self._settings.exclude != settings.exclude:
            self._gate = ContextGate(settings.exclude, self.workspace)
            self.index = Index(self.workspace, self._gate, self._on_note)
        self._settings = settings

    def note_change(self, document: Document) -> None:
        """The document has been opened or edited."""
        if document.revision:
            self.index.note_key()
        is_due = document.is_on_disk and self.index.is_due(document.file)
        if self._settings and is_due and not why_no_background_work(document):
            self.index.work_on(document.file, self._settings.work_ahead)

    def note_close(self, document: Document) -> None:
        if document.file:
            self._parsed.forget(document.file)

    def view(self) -> ProjectView:
        return ProjectView(self.workspace, self._gate, self.index, self._parsed)
