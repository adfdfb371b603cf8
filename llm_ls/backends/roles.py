"""Which model serves which role. The settings decide, and one model may serve both."""

import asyncio
import contextlib
import enum
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from llm_ls.backends.backend import Backend
from llm_ls.backends.local import LocalBackend
from llm_ls.core.errors import LlmLsError, SettingError, SettingNames, failure_message
from llm_ls.core.requests import TextPrompt, Tokenize
from llm_ls.core.results import ModelStatus
from llm_ls.core.settings import Settings
from llm_ls.core.wire import Hello, ModelSpec
from llm_ls.models.sources import CHAT_DEFAULTS, PROSE_DEFAULT, is_base_model, is_path, locate

if TYPE_CHECKING:
    from llm_ls.backends.remote.backend import RemoteBackend


class Role(enum.Enum):
    CODE = enum.auto()  # suggestions in code, and llm/infill
    PROSE = enum.auto()  # the notebook, next words, and suggestions in prose
    CHAT = enum.auto()  # rewriting by instruction, where neither of the others can do it


SETTING_NAMES = {
    Role.CODE: SettingNames(),
    Role.PROSE: SettingNames("notebook.model", "notebook.contextTokens"),
    Role.CHAT: SettingNames("notebook.chatModel", "notebook.contextTokens"),
}


def lacks_prose_model(settings: Settings) -> bool:
    """Whether the default code model has to write prose, because no other is named or downloaded."""
    return not (settings.notebook_model or settings.model or settings.remote_url or locate(PROSE_DEFAULT))


def model_spec(settings: Settings, role: Role) -> ModelSpec | None:
    """The local model that the settings give a role, or None for the one at `remote.url`."""
    model, context_tokens, folder = settings.model, settings.context_tokens, None
    if role is Role.CHAT:
        model = settings.notebook_chat_model or next(filter(locate, reversed(CHAT_DEFAULTS)), None)
        context_tokens = settings.notebook_context_tokens
    elif settings.remote_url and not (role is Role.PROSE and settings.notebook_model):
        return None
    elif role is Role.PROSE:
        model = None if lacks_prose_model(settings) else settings.notebook_model or model or PROSE_DEFAULT
        context_tokens = settings.notebook_context_tokens or (context_tokens if model == settings.model else None)
    if model and is_path(model) and not model.startswith("~") and not Path(model).is_absolute():
        with contextlib.suppress(OSError):  # the working folder has been deleted
            folder = str(Path.cwd())
    family = settings.family if model == settings.model else None
    return ModelSpec(model, context_tokens, settings.gpu_layers, settings.threads, folder, family=family)


async def until_loaded(backend: Backend) -> None:
    """Waits for the model, and raises LlmLsError if it does not load."""
    await backend.run(Tokenize(TextPrompt()))


class Models:
    """The map from role to backend, for one editor or command."""

    def __init__(self, on_status: Callable[[Role, ModelStatus], None] = lambda *_: None) -> None:
        self.settings, self._on_status = Settings(), on_status
        self._local = {role: LocalBackend(functools.partial(on_status, role), SETTING_NAMES[role]) for role in Role}
        self._remote: RemoteBackend | None = None
        self._closing: set[asyncio.Task[None]] = set()
        self._why_no_downloads: str | None = None
        self._prose_downloads = 0

    @property
    def is_shared(self) -> bool:
        """Whether the code model serves prose too. It does so while the prose model downloads."""
        return self._spec(Role.PROSE) == self._spec(Role.CODE) or bool(self._prose_downloads)

    def backend(self, role: Role) -> Backend:
        if role is Role.CODE or self.is_shared:
            return self._remote or self._local[Role.CODE]
        return self._configure_local(Role.PROSE, self._spec(Role.PROSE))

    def is_remote(self, backend: Backend) -> bool:
        return backend is self._remote

    async def chat_backend(self) -> Backend | None:
        """A model that follows instructions, or None. One that the user has named for another role saves a load."""
        for role in () if self.settings.notebook_chat_model else (Role.PROSE, Role.CODE):
            spec, backend = self._spec(role), self.backend(role)
            if not spec or (spec.model and not is_base_model(spec.model)):
                await until_loaded(backend)
                if backend.status.has_chat_template and not is_base_model(backend.status.model or ""):
                    return backend
        if not (spec := self._spec(Role.CHAT)) or not spec.model:
            return None
        await until_loaded(backend := self._configure_local(Role.CHAT, spec))
        if not backend.status.has_chat_template:
            raise LlmLsError(f"{spec.model} has no chat template. Set notebook.chatModel to an instruct model.")
        return backend

    async def download_chat_model(self, name: str) -> None:
        spec = self._spec(Role.CHAT, replace(self.settings, notebook_chat_model=name))
        await until_loaded(self._configure_local(Role.CHAT, spec))

    def configure(self, settings: Settings, why_no_downloads: str | None = None) -> None:
        """Takes new settings, and lets go of the models that they no longer name."""
        old, old_prose = self.settings, self._spec(Role.PROSE)
        self.settings, self._why_no_downloads = settings, why_no_downloads
        if remote_settings(old) != remote_settings(settings):
            self._local[Role.CODE].release()
            if self._remote:
                self._closing.add(task := asyncio.create_task(self._remote.close_when_idle()))
                task.add_done_callback(self._closing.discard)
            self._remote = self._open_remote() if settings.remote_url else None
            self._on_status(Role.CODE, self.backend(Role.CODE).status)
        self._configure_local(Role.CODE, self._spec(Role.CODE))
        if old_prose != self._spec(Role.PROSE):
            self._local[Role.PROSE].release()
        if old.notebook_chat_model != settings.notebook_chat_model:
            self._local[Role.CHAT].release()

    def problems(self) -> list[str]:
        """The mistakes in `notebook.model` that would otherwise show only once the notebook is used."""
        try:
            if self.settings.notebook_model:
                locate(self.settings.notebook_model)
        except SettingError as error:
            return [failure_message(error.cause, error.fix, SETTING_NAMES[Role.PROSE])]
        except LlmLsError as error:
            return [failure_message(str(error), None, SETTING_NAMES[Role.PROSE])]
        return []

    def resume(self) -> None:
        for backend in self._local.values():
            backend.resume()

    def abandon_loads(self) -> None:
        """Ends any download or load, unless another editor waits for it too."""
        for backend in self._local.values():
            if backend.status.state in ("downloading", "loading"):
                backend.release()

    async def download_prose_model(self) -> None:
        spec = self._spec(Role.PROSE, replace(self.settings, notebook_model=PROSE_DEFAULT))
        self._prose_downloads += 1
        try:
            await until_loaded(self._configure_local(Role.PROSE, spec))
        finally:
            self._prose_downloads -= 1

    async def close(self) -> None:
        for backend in filter(None, (*self._local.values(), self._remote)):
            await backend.close()

    def _spec(self, role: Role, settings: Settings | None = None) -> ModelSpec | None:
        return (spec := model_spec(settings or self.settings, role)) and replace(
            spec, why_no_downloads=self._why_no_downloads
        )

    def _configure_local(self, role: Role, spec: ModelSpec | None) -> Backend:
        if spec:
            self._local[role].configure(Hello(spec, self.settings.keep_alive, self.settings.idle_unload))
        return self._local[role]

    def _open_remote(self) -> "RemoteBackend":
        from llm_ls.backends.remote.backend import RemoteBackend  # slow to import

        def report(status: ModelStatus) -> None:
            if self._remote is backend:  # an earlier server's request may still be ending
                self._on_status(Role.CODE, status)

        return (backend := RemoteBackend(self.settings, report))


def remote_settings(settings: Settings) -> object:
    values = settings.remote_url, settings.remote_model, settings.remote_family, settings.context_tokens
    return values if settings.remote_url else None
