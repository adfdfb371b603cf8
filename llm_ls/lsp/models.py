"""The models that one editor uses: the code model, and the notebook's."""

from collections.abc import Callable

from llm_ls.backends.backend import Backend
from llm_ls.backends.local import LocalBackend
from llm_ls.core.options import Options
from llm_ls.core.requests import Priority, Request, Text
from llm_ls.core.results import ModelStatus
from llm_ls.core.settings import Settings
from llm_ls.models.loads import code_load, lacks_prose_model, notebook_load
from llm_ls.models.sources import PROSE_DEFAULT, PROSE_DEFAULT_SIZE


class Models:
    def __init__(self, on_code: Callable[[ModelStatus], None], on_notebook: Callable[[ModelStatus], None]) -> None:
        self.settings = Settings()
        self.code, self._second = LocalBackend(on_code), LocalBackend(on_notebook)
        self._has_offered, self._fetches = False, 0

    def configure(self, settings: Settings) -> None:
        old, self.settings = self.settings, settings
        self.code.configure(code_load(settings))
        self.code.start()
        if notebook_load(old) != notebook_load(settings):
            self._second.configure(notebook_load(settings))

    def notebook(self) -> Backend:
        """A model of its own loads at its first request."""
        if (load := notebook_load(self.settings)) == code_load(self.settings) or self._fetches:
            return self.code
        self._second.configure(load)
        return self._second

    def take_offer(self) -> dict[str, str] | None:
        """What to ask the user to download, once."""
        is_due = not self._has_offered and lacks_prose_model(self.settings)
        self._has_offered |= is_due
        return {"model": PROSE_DEFAULT, "size": PROSE_DEFAULT_SIZE} if is_due else None

    async def fetch_prose_model(self) -> str:
        """The code model serves until it is there."""
        if not lacks_prose_model(self.settings):
            return f"Notebook mode already uses {notebook_load(self.settings).model}."
        self._second.configure(notebook_load(self.settings, PROSE_DEFAULT))
        self._fetches += 1
        try:
            await self._second.generate(Request(Text(), Options(), Priority.GENERATION, wants="ids"))
        finally:
            self._fetches -= 1
        return f"Notebook mode now uses {PROSE_DEFAULT}."

    async def close(self) -> None:
        await self.code.close()
        await self._second.close()
