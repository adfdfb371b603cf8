"""llm/commitMessage, for an editor whose message is in a box and not in a document."""

import asyncio

import msgspec
from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Models, Role
from llm_ls.core.options import NotebookOptions
from llm_ls.core.requests import Continue, TextPrompt
from llm_ls.lsp.documents import Documents, file_of
from llm_ls.lsp.methods import add_own
from llm_ls.notebook import commit
from llm_ls.notebook.continuation import summarise, with_overrun
from llm_ls.project.document import CONTROL_CHARACTER, with_lf
from llm_ls.project.gate import ContextGate


class CommitMessageParams(msgspec.Struct, frozen=True, rename="camel"):
    repository: str  # the URI of its work tree
    text: str = ""
    is_the_models: bool = False  # whether the model wrote the end of the text
    is_retry: bool = False


class CommitMessageMethods:
    def __init__(self, server: LanguageServer, documents: Documents, models: Models) -> None:
        self._workspace, self._models = documents.workspace, models
        add_own(server, "llm/commitMessage", CommitMessageParams, self._write)

    async def _write(self, params: CommitMessageParams) -> object:
        settings, work_tree = self._models.settings, file_of(params.repository)
        opening = commit.body_opening(with_lf(params.text), params.is_the_models)
        written = with_lf(params.text) + opening
        defaults = msgspec.convert(msgspec.to_builtins(settings.notebook_options), NotebookOptions)
        options = commit.options_for(written, defaults, params.is_retry)
        gate = ContextGate(settings.exclude, self._workspace)
        prompt = await asyncio.to_thread(
            lambda: commit.commit_prompt(commit.message_file_of(work_tree), written, gate, [work_tree])
        )
        request = with_overrun(Continue(TextPrompt((prompt,)), options), options, language="")
        generation = await self._models.backend(Role.PROSE).run(request)
        text = CONTROL_CHARACTER.sub("", generation.text)
        return {"text": opening + text if text.strip() else "", "message": summarise(generation, ())}
