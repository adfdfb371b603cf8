"""The backend for one use, local or remote as the settings have it."""

from collections.abc import Callable

from llm_ls.backends.backend import Backend
from llm_ls.backends.local import LocalBackend
from llm_ls.core.results import ModelStatus
from llm_ls.core.settings import Settings
from llm_ls.core.wire import Hello, ModelSpec


class Slot:
    def __init__(
        self,
        on_status: Callable[[ModelStatus], None],
        weights_version: Callable[[ModelSpec], object],
        blame: Callable[[str], str] = str,
    ) -> None:
        self._on_status = on_status
        self._local = LocalBackend(on_status, weights_version, blame)
        self.backend: Backend = self._local
        self._remote: object = None

    def configure(self, settings: Settings, load: ModelSpec | None) -> None:
        """With no load, the model is the one at `remote.url`."""
        remote = (
            None
            if load
            else (settings.remote_url, settings.remote_model, settings.remote_family, settings.context_tokens)
        )
        if remote != self._remote:
            self._local.release()
            self._remote, self.backend = remote, self._open_remote(settings) if remote else self._local
            self._on_status(self.backend.status)
        if load:
            self._local.configure(Hello(load, settings.keep_alive, settings.idle_unload))

    def abandon_load(self) -> None:
        """Ends a download or a load, unless another editor waits for it too."""
        if self._local.status.state in ("downloading", "loading"):
            self._local.release()

    def _open_remote(self, settings: Settings) -> Backend:
        from llm_ls.backends.remote import RemoteBackend  # slow to import

        def report(status: ModelStatus) -> None:
            if self.backend is backend:
                self._on_status(status)

        return (backend := RemoteBackend(settings, report))
