"""llm/models and llm/useModel, for an editor's menu of models."""

import asyncio

from msgspec import Struct
from pygls.lsp.server import LanguageServer

from llm_ls.core.config import config_path
from llm_ls.core.errors import LlmLsError
from llm_ls.core.files import check_gguf
from llm_ls.core.settings import ModelName
from llm_ls.lsp.configuration import Configuration
from llm_ls.lsp.methods import add_own
from llm_ls.lsp.models import Models
from llm_ls.models.catalogue import entries
from llm_ls.models.loads import is_path, notebook_load
from llm_ls.models.obtain import default_model
from llm_ls.models.sources import PROSE_DEFAULT, SIZES, locate


class UseParams(Struct, frozen=True):
    name: ModelName


def fit_to_save(name: str) -> str:
    """A bad name in the config file would break every editor."""
    if path := locate(name):
        check_gguf(path)
        return str(path.absolute()) if is_path(name) else name
    if name not in SIZES:
        raise LlmLsError(f"Download it first: `llm-ls pull --model {name}`.")
    return name


class ChoosingMethods:
    def __init__(self, server: LanguageServer, models: Models, configuration: Configuration) -> None:
        self._models, self._configuration = models, configuration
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
        current = self._models.code().status.model or settings.model or default_model(bool(gpu_bytes))
        return {
            "models": [
                {"name": entry.name, "detail": entry.detail(gpu_bytes), "current": entry.name == current}
                for entry in entries()
                if entry.is_for_code
            ]
        }

    async def _use(self, params: UseParams) -> object:
        self._require_local()
        values = {"model": fit_to_save(params.name)}
        # Or naming a model would take the prose model away from the notebook.
        if (notebook := notebook_load(self._models.settings)) and notebook.model == PROSE_DEFAULT:
            values["notebook.model"] = PROSE_DEFAULT
        is_overridden = self._configuration.choose(values)
        self._models.code().start()
        if is_overridden:
            return {"message": f"Using {params.name} for now. To keep it, remove model from the editor's settings."}
        return {"message": f"Using {params.name}. Saved in {config_path()}"}
