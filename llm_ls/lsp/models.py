"""The models that one editor uses: the code model, and the notebook's."""

from collections.abc import Callable

from llm_ls.backends.backend import Backend
from llm_ls.backends.slot import Slot
from llm_ls.core.options import Options
from llm_ls.core.requests import Priority, Request, Text
from llm_ls.core.results import ModelStatus
from llm_ls.core.settings import Settings
from llm_ls.models.loads import code_load, lacks_prose_model, notebook_load, stamp_of
from llm_ls.models.sources import PROSE_DEFAULT, SIZES, size_text


class Models:
    def __init__(self, on_code: Callable[[ModelStatus], None], on_notebook: Callable[[ModelStatus], None]) -> None:
        self.settings = Settings()
        self._first, self._second = Slot(on_code, stamp_of), Slot(on_notebook, stamp_of)
        self._has_offered, self._fetches = False, 0

    def configure(self, settings: Settings) -> None:
        old, self.settings = self.settings, settings
        was_wanted = self.code().status.state != "idle"
        self._first.configure(settings, code_load(settings))
        if was_wanted:
            self.code().start()
        if notebook_load(old) != notebook_load(settings):
            self._second.configure(settings, notebook_load(settings))

    def code(self) -> Backend:
        return self._first.backend

    def notebook(self) -> Backend:
        """A model of its own loads at its first request."""
        if (load := notebook_load(self.settings)) == code_load(self.settings) or self._fetches:
            return self.code()
        self._second.configure(self.settings, load)
        return self._second.backend

    def take_offer(self) -> dict[str, str] | None:
        """What to ask the user to download, once."""
        is_due = not self._has_offered and lacks_prose_model(self.settings)
        self._has_offered |= is_due
        return {"model": PROSE_DEFAULT, "size": size_text(SIZES[PROSE_DEFAULT])} if is_due else None

    async def fetch_prose_model(self) -> str:
        """The code model serves until it is there."""
        if not lacks_prose_model(self.settings):
            return "Notebook mode already has its model."
        self._second.configure(self.settings, notebook_load(self.settings, PROSE_DEFAULT))
        self._fetches += 1
        try:
            await self._second.backend.generate(Request(Text(), Options(), Priority.GENERATION, wants="ids"))
        finally:
            self._fetches -= 1
        return f"Notebook mode now uses {PROSE_DEFAULT}."

    async def close(self) -> None:
        await self._first.backend.close()
        await self._second.backend.close()
