"""The models that one editor uses: the code model, and the notebook's."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from llm_ls.backends.backend import Backend
from llm_ls.backends.slot import Slot
from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import Options
from llm_ls.core.requests import Priority, Request, TextPrompt
from llm_ls.core.results import ModelStatus
from llm_ls.core.settings import Settings
from llm_ls.core.wire import ModelSpec
from llm_ls.models.loads import code_load, lacks_prose_model, notebook_load, weights_version
from llm_ls.models.sources import PROSE_DEFAULT, SIZES, locate, size_text


async def until_loaded(backend: Backend) -> None:
    """Raises LlmLsError if the model does not load."""
    await backend.generate(Request(TextPrompt(), Options(), Priority.GENERATION, wants="ids"))


def blame_notebook(message: str) -> str:
    """The model's process does not know which settings its model came from."""
    message = re.sub(r"\b(Set|set|lower|Lower|raise) (model|contextTokens)\b", r"\1 notebook.\2", message)
    return message if "notebook." in message else f"notebook.model: {message}"


class Models:
    def __init__(self, on_code: Callable[[ModelStatus], None], on_notebook: Callable[[ModelStatus], None]) -> None:
        self.settings = Settings()
        self._first, self._second = Slot(on_code, weights_version), Slot(on_notebook, weights_version, blame_notebook)
        self._has_offered, self._fetches = False, 0
        self._no_downloads: str | None = None

    def configure(self, settings: Settings, no_downloads: str | None, may_load: bool) -> list[str]:
        """Returns the problems that would otherwise show only once the notebook is used."""
        old, was_wanted = self._guarded(notebook_load(self.settings)), self.code().status.state != "idle"
        self.settings, self._no_downloads = settings, no_downloads
        self._first.configure(settings, self._guarded(code_load(settings)))
        if was_wanted and may_load:
            self.code().start()
        if old != (load := self._guarded(notebook_load(settings))):
            self._second.configure(settings, load)
        try:
            if settings.notebook_model:
                locate(settings.notebook_model)
        except LlmLsError as error:
            return [blame_notebook(str(error))]
        return []

    def _guarded(self, load: ModelSpec | None) -> ModelSpec | None:
        return load and replace(load, no_downloads=self._no_downloads)

    def code(self) -> Backend:
        return self._first.backend

    @property
    def has_one_for_both(self) -> bool:
        return notebook_load(self.settings) == code_load(self.settings) or bool(self._fetches)

    def notebook(self) -> Backend:
        """A model of its own loads at its first request."""
        if self.has_one_for_both:
            return self.code()
        self._second.configure(self.settings, self._guarded(notebook_load(self.settings)))
        return self._second.backend

    def resume(self) -> None:
        for slot in (self._first, self._second):
            slot.backend.resume()

    def abandon_loads(self) -> None:
        for slot in (self._first, self._second):
            slot.abandon_load()

    def take_offer(self) -> dict[str, str] | None:
        """What to ask the user to download, once."""
        is_due = not self._has_offered and lacks_prose_model(self.settings)
        self._has_offered |= is_due
        return {"model": PROSE_DEFAULT, "size": size_text(SIZES[PROSE_DEFAULT])} if is_due else None

    async def fetch_prose_model(self) -> str:
        """The code model serves until it is there."""
        if not lacks_prose_model(self.settings):
            return "Notebook mode already has its model."
        self._second.configure(self.settings, self._guarded(notebook_load(self.settings, PROSE_DEFAULT)))
        self._fetches += 1
        try:
            await until_loaded(self._second.backend)
        finally:
            self._fetches -= 1
        return f"Notebook mode now uses {PROSE_DEFAULT}."

    async def close(self) -> None:
        await self._first.backend.close()
        await self._second.backend.close()
