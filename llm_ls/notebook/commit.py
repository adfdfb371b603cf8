"""The prompt for a commit message: the staged changes that the model may see."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import NotebookOptions
from llm_ls.credentials.masks import MASK
from llm_ls.project.diffs import mask_diff
from llm_ls.project.document import Document
from llm_ls.project.gate import ContextGate, SourceFile
from llm_ls.project.ignored import GitError, git, is_repository
from llm_ls.project.secrets import PRIVATE_KEY

MESSAGE_FILE = "COMMIT_EDITMSG"
# About as much as a CPU reads in a few seconds.
DIFF_CHARACTERS, MAX_FILES = 4000, 40
SUBJECT_STOPS = ("\n", '"', MASK)
BODY_STOPS = ("\n\n", "\n#", "\n$", "\ndiff ", '"', MASK)
SUBJECT_TOKENS, BODY_TOKENS = 40, 100
NOTHING_STAGED = "Nothing is staged. Use `git add` first: the model sees only staged changes, even in an amend."
ALL_KEPT_OUT = "Every staged file holds secrets or is excluded, so the model may see none of them."


def is_commit_message(document: Document) -> bool:
    return bool(document.file and document.is_on_disk and document.file.name == MESSAGE_FILE)


def message_file_of(work_tree: Path) -> Path:
    """Where git would keep the commit message of this work tree. This blocks, so call it in a thread."""
    try:
        return Path(git(work_tree, "rev-parse", "--absolute-git-dir").removesuffix("\n"), MESSAGE_FILE)
    except GitError as error:
        raise LlmLsError(f"Cannot read the staged changes: {error}") from None


def body_opening(written: str, model_wrote_it: bool) -> str:
    """Continuing after a whole subject writes the body, which an empty line sets apart.

    We write its first word, or a small model would only repeat the subject. A word or two of the user's own
    are only a subject's beginning.
    """
    has_only_subject = (
        len(written.split()) > (0 if model_wrote_it else 2)
        and "\n" not in written.strip()
        and not written.endswith(" ")
    )
    return "\n" * max(0, 2 - written.count("\n")) + "This" if has_only_subject else ""


def options_for(written: str, options: NotebookOptions, is_retry: bool) -> NotebookOptions:
    """A run is the subject, or one paragraph of the body. The first take is the model's best guess."""
    is_body = "\n" in written.lstrip()
    stop, size = (BODY_STOPS, BODY_TOKENS) if is_body else (SUBJECT_STOPS, SUBJECT_TOKENS)
    return replace(options, stop=stop, max_tokens=size, temperature=options.temperature * is_retry)


class Repository:
    """The repository that a commit message's file belongs to. Its methods block."""

    def __init__(self, message: Path, roots: Sequence[Path]) -> None:
        self._folder = message.parent
        link = self._folder / "gitdir"  # a linked work tree's
        guess = Path(link.read_text().strip()).parent if link.is_file() else self._folder.parent
        # A submodule's configuration names its work tree, and a separate git folder does not know its own.
        guess = Path(git(guess, f"--git-dir={self._folder}", "rev-parse", "--show-toplevel").removesuffix("\n"))
        if not (top := next(filter(self._is_work_tree, (guess, *roots)), None)):
            raise GitError("open the editor at the top of the work tree.")
        self.top = top
        # `git commit -a` and `git commit FILE` stage into an index of their own while the editor is open.
        indexes = (
            *sorted(self._folder.glob("next-index-*.lock"), key=os.path.getmtime)[::-1],
            self._folder / "index.lock",
        )
        self._index = next(filter(Path.exists, indexes), self._folder / "index")

    def _is_work_tree(self, top: Path) -> bool:
        return is_repository(top) and self._folder.samefile(git(top, "rev-parse", "--absolute-git-dir")[:-1])

    def ask(self, *arguments: str) -> str:
        options = (f"--git-dir={self._folder}", "--literal-pathspecs", "-c", "core.quotePath=false")
        return git(self.top, *options, *arguments, index=self._index)

    def diff(self, *arguments: str) -> str:
        """A repository's own configuration could name programs to run, or a filter that decrypts."""
        return self.ask("diff", "--cached", "--no-ext-diff", "--no-textconv", "--no-color", "-M", *arguments)

    def staged(self) -> list[list[str]]:
        """The names of each changed file. A renamed one has two."""
        fields = iter(self.diff("--name-status", "-z").split("\0")[:-1])
        return [[next(fields) for _ in range(1 + (status[0] in "RC"))] for status in fields]


def visible_diffs(repository: Repository, gate: ContextGate) -> list[str]:
    if not (staged := repository.staged()):
        raise LlmLsError(NOTHING_STAGED)
    sources = {name: SourceFile(name, repository.top / name, is_staged=True) for names in staged for name in names}
    gate.prepare(sources.values())
    allowed = [names for names in staged if not any(gate.why_kept_out(sources[name]) for name in names)]
    diffs = []
    for names in allowed[:MAX_FILES]:
        # A hunk may lack the line that gives a secret away, such as a key's first, so the whole file is looked at.
        whole = repository.diff("-U99999", "--", *names)
        if not PRIVATE_KEY.search(whole):
            diffs.append(mask_diff(repository.diff("-U2", "--", *names), whole))
    if not diffs:
        raise LlmLsError(gate.problem or ALL_KEPT_OUT)
    return diffs


def commit_prompt(message: Path, written: str, gate: ContextGate, roots: Sequence[Path]) -> str:
    """A shell's transcript, which any model can go on with. This blocks, so call it in a thread.

    It has no earlier messages to show the project's style, since small models copy one of those.
    """
    try:
        diffs = visible_diffs(Repository(message, roots), gate)
    except (GitError, OSError) as error:
        raise LlmLsError(f"Cannot read the staged changes: {error}") from None
    room, parts = DIFF_CHARACTERS, []
    for left, diff in zip(range(len(diffs), 0, -1), sorted(diffs, key=len), strict=True):
        diff = re.sub(r"(?m)^(?:index \w+\.\.\w+.*|--- a/.*|\+\+\+ b/.*)\n", "", diff)
        parts.append(diff[: room // left].rpartition("\n")[0] or diff.partition("\n")[0])
        room -= len(parts[-1])
    paragraphs = written.lstrip().replace('"', "'").replace("\n\n", '" -m "')
    prompt = "\n".join(["$ git diff --cached", *parts, f'$ git commit -m "{paragraphs}'])
    return os.fsencode(prompt).decode(errors="replace")
