"""Chooses the snippets of other files that go into the prompts for one document."""

import asyncio
import itertools
from dataclasses import dataclass, replace

from llm_ls.core.requests import ContextFile
from llm_ls.project.definitions import name_being_called
from llm_ls.project.disk import MAX_CHARACTERS
from llm_ls.project.document import START, Document, Point
from llm_ls.project.gate import ContextGate, SourceFile
from llm_ls.project.imports import imported_files, imports_above, inside_workspace
from llm_ls.project.secrets import is_secret, names_of
from llm_ls.project.workspace import Workspace
from llm_ls.suggest.snippets import Snippet, as_files, best_snippets, score_snippets, split_into_snippets
from llm_ls.syntax.languages import is_prose

MAX_DOCUMENTS, MAX_IMPORTED = 12, 24
MAX_SELECTIONS = 16
ABOVE, BELOW = 1500, 500  # characters
CHARACTERS_PER_TOKEN = 3.3
# New snippets cost evaluating the whole prompt, so they must be this much better than the old.
WORTH_A_CHANGE = 1.5


@dataclass(frozen=True)
class ContextSelection:
    """The snippets chosen for one document, grouped into files."""

    snippets: tuple[Snippet, ...] = ()
    files: tuple[ContextFile, ...] = ()
    sources: tuple[SourceFile, ...] = ()  # one for each of the files
    kept_out: tuple[tuple[str, str], ...] = ()  # paths, with the reasons

    def admitted(self, gate: ContextGate) -> tuple[ContextFile, ...]:
        """The files that the gate lets through now. Its rules, and the files, may have changed since the choice."""
        return tuple(
            file
            for file, source in zip(self.files, self.sources, strict=True)
            if not gate.why_kept_out(source) and gate.still_holds(source.file, file.text)
        )


class Selections:
    """The snippets that pauses have chosen for the documents last worked in, by path."""

    def __init__(self, workspace: Workspace, gate: ContextGate) -> None:
        self.workspace, self.gate = workspace, gate
        self._by_path: dict[str | None, ContextSelection] = {}

    def of(self, path: str | None) -> ContextSelection:
        return self._by_path.get(path, ContextSelection())

    def files_for(self, path: str | None, selection: ContextSelection | None = None) -> tuple[ContextFile, ...]:
        """What the gate lets through of the document's selection, or of one that is to replace it."""
        return (selection or self.of(path)).admitted(self.gate)

    def use(self, path: str | None, selection: ContextSelection) -> None:
        self._by_path.pop(path, None)
        self._by_path = dict([*self._by_path.items(), (path, selection)][-MAX_SELECTIONS:])

    def forget(self, document: Document) -> None:
        """Drops what was kept for a document that has been closed, and the snippets that only it had."""
        self._by_path.pop(document.path, None)
        for path, selection in [*self._by_path.items()]:
            draws_on_it = any(source.file == document.file for source in selection.sources)
            if draws_on_it and selection.admitted(self.gate) != selection.files:
                del self._by_path[path]
        if document.file:
            self.gate.forget(document.file)
        split_into_snippets.cache_clear()


async def select_context(
    document: Document, cursor: Point, workspace: Workspace, gate: ContextGate, tokens: int, old: ContextSelection
) -> ContextSelection:
    """Chooses snippets worth about `tokens`. The old ones stay unless they are outdated or clearly worse."""
    others = (other for other in workspace.recent_documents() if other is not document and not is_prose(other.language))
    opened = [
        SourceFile(
            other.path,
            other.file,
            other.after(START, MAX_CHARACTERS),
            workspace.history.last_line(other),
            is_secret(other),
        )
        for other in itertools.islice(others, MAX_DOCUMENTS)
        if other.path and other.file
    ]
    closed = [
        SourceFile(other.path, other.file, edited_line=workspace.history.last_line(other))
        for other in workspace.closed_documents()
        if other.path and other.file and other.is_on_disk and not is_prose(other.language)
    ]
    nearby, imports = document.before(cursor, ABOVE) + document.after(cursor, BELOW), imports_above(document, cursor)
    own_path, own_file, root = document.path, document.file, document.root
    definitions, called = document.definitions, name_being_called(document.before(cursor, ABOVE))

    def choose() -> ContextSelection:
        imported = []
        defined: set[tuple[str, int]] = set()
        if own_file and root:
            inside = [(found, line) for file, line in definitions if (found := inside_workspace(file, root))]
            defined = {(file.relative_to(root).as_posix(), line) for file, line in inside}
            named = [*(file for file, _ in inside), *imported_files(imports, own_file, root)]
            files = list(dict.fromkeys(named))[:MAX_IMPORTED]
            imported = [SourceFile(file.relative_to(root).as_posix(), file) for file in files]
        by_path: dict[str, SourceFile] = {}
        for source in (*opened, *closed, *imported):
            is_own = source.path == own_path or (own_file and names_of(source.file)[-1] == names_of(own_file)[-1])
            if not is_own:
                by_path.setdefault(source.path, replace(source, wanted_for=own_file))
        gate.prepare(by_path.values())
        sources = {path: gate.admit(source) for path, source in by_path.items()}
        kept_out = {path: reason for path, source in sources.items() if (reason := gate.why_kept_out(source))}
        allowed = [source for source in sources.values() if source.path not in kept_out]
        starts = {source.path: frozenset(line for path, line in defined if path == source.path) for source in allowed}
        snippets = [
            part
            for source in allowed
            for part in split_into_snippets(source.path, source.text or "", starts[source.path])
        ]
        edited = {source.path: source.edited_line for source in allowed}
        scores = score_snippets(snippets, nearby, "\n".join(imports), edited, defined, called)
        chosen = tuple(best_snippets(scores, int(tokens * CHARACTERS_PER_TOKEN)))
        now = {(snippet.path, snippet.text): scores.get(snippet, 0) for snippet in snippets}
        kept = [now.get((snippet.path, snippet.text)) for snippet in old.snippets]
        # The function whose arguments are being typed is worth a change by itself.
        has_called = {each.text for each in chosen if called and each.defines == called} <= {
            each.text for each in old.snippets
        }
        if (
            None not in kept
            and has_called
            and sum(map(scores.__getitem__, chosen)) <= WORTH_A_CHANGE * sum(filter(None, kept))
        ):
            chosen = old.snippets
        texts = as_files(chosen)
        new = ContextSelection(
            chosen, texts, tuple(replace(sources[file.path], text="") for file in texts), (*kept_out.items(),)
        )
        return old if (new.files, new.sources, new.kept_out) == (old.files, old.sources, old.kept_out) else new

    return await asyncio.to_thread(choose)
