"""llm/models and llm/useModel, for an editor's menu of models."""

import asyncio

from lsprotocol import types
from msgspec import Struct
from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Models, Role, model_spec, until_loaded
from llm_ls.core.config import SettingsLayer, config_path, read_config, write_config
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import ModelName
from llm_ls.lsp.configuration import Configuration
from llm_ls.lsp.methods import add_own
from llm_ls.models.catalogue import entries
from llm_ls.models.obtain import on_disk
from llm_ls.models.sizing import default_model
from llm_ls.models.sources import PROSE_DEFAULT, SIZES, check_gguf, is_path, locate


class UseParams(Struct, frozen=True):
    name: ModelName
    save: bool = True  # false for a client that keeps the choice itself, and is answered once the model has loaded


def fit_to_save(name: str) -> str:
    """Checks a model's name before it is saved, since a bad one in the config file would break every editor."""
    if path := locate(name):
        check_gguf(path)
        return str(path.absolute()) if is_path(name) else name
    if name not in SIZES:
        raise LlmLsError(f"Download it first: `llm-ls pull --model {name}`.")
    return name


class ModelMenuMethods:
    def __init__(self, server: LanguageServer, models: Models, configuration: Configuration) -> None:
        self._server, self._models, self._configuration = server, models, configuration
        self._trying: asyncio.Task[None] | None = None
        add_own(server, "llm/models", dict, self._list)
        add_own(server, "llm/useModel", UseParams, self._use)

    def _require_local(self) -> None:
        if self._models.settings.remote_url:
            raise LlmLsError("The model is the one at remote.url. Unset that to choose one on this machine.")

    async def _list(self, _params: object) -> object:
        from llm_ls.machine.advice import gpu_room  # not needed at start-up

        self._require_local()
        settings = self._models.settings
        gpu_bytes = await asyncio.to_thread(gpu_room, settings.gpu_layers)
        current = self._models.backend(Role.CODE).status.model or settings.model
        current = current or (
            found.name if (found := on_disk(None, bool(gpu_bytes))) else default_model(bool(gpu_bytes))
        )
        offered = (entry for entry in entries() if entry.is_for_code)
        details = {entry.name: entry.detail(gpu_bytes) for entry in offered}
        # A file that the user has named is listed too, so that they can see what a choice would replace.
        details |= {name: "your setting" for name in (settings.model, current) if name and name not in details}
        return {
            "models": [{"name": name, "detail": each, "current": name == current} for name, each in details.items()]
        }

    async def _use(self, params: UseParams) -> object:
        self._require_local()
        values = {"model": fit_to_save(params.name)}
        # Or naming a model would take the prose model away from the notebook.
        if (notebook := model_spec(self._models.settings, Role.PROSE)) and notebook.model == PROSE_DEFAULT:
            values["notebook.model"] = PROSE_DEFAULT
        if not params.save:
            await self._try(values)
            return {"message": f"Using {params.name}."}
        if is_at_once := not self._has_model_to_lose():
            write_config(values)
            self._configuration.choose(SettingsLayer(dict(values)))
            self._models.backend(Role.CODE).start()
        else:
            self._trying = asyncio.create_task(self._save_once_loaded(values))
        if self._configuration.would_override(values):
            return {"message": f"Using {params.name} for now. To keep it, remove model from the editor's settings."}
        return {
            "message": f"Using {params.name}. Saved{'' if is_at_once else ', once it has loaded,'} in {config_path()}"
        }

    def _has_model_to_lose(self) -> bool:
        """Whether a choice that then failed to load would leave the user's other editors worse off."""
        return "model" in read_config().values or any(on_disk(None, has_gpu) for has_gpu in (False, True))

    async def _try(self, values: dict[str, str]) -> None:
        """Switches to the model and waits for it. If it does not load, this goes back to the model from before."""
        before, chosen = self._configuration.chosen, SettingsLayer(dict(values))
        self._configuration.choose(chosen)
        try:
            await until_loaded(self._models.backend(Role.CODE))
        except LlmLsError as error:
            if self._configuration.chosen is chosen:
                self._configuration.choose(before)
            raise LlmLsError(f"{values['model']} did not load, so your choice of model is as it was. {error}") from None

    async def _save_once_loaded(self, values: dict[str, str]) -> None:
        try:
            await self._try(values)
            write_config(values)
        except LlmLsError as error:
            if self._trying is asyncio.current_task():  # or a newer choice has ended this one
                self._server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, str(error)))
