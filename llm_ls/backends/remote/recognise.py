"""Finds out which kind of server is at an address, and which of its models to use."""

import math
import re
from typing import Any
from urllib.parse import quote

from llm_ls.backends.remote.connection import Connection
from llm_ls.backends.remote.ollama import OllamaServer
from llm_ls.backends.remote.servers import CODE_MODEL, OpenAiServer, Server, best_for_code, first_of
from llm_ls.models.sources import is_embedding_model

# The states of a model in llama-server's list.
IN_MEMORY = ("loaded", "loading", "sleeping")
NOT_ON_DISK = ("downloading", "incomplete")
NOT_FOR_TEXT = frozenset(("--embedding", "--embeddings", "--rerank", "--reranking"))
SIZE_IN_NAME = re.compile(r"(\d+(?:\.\d+)?)([bm])(?![a-z])", re.IGNORECASE)


def recognise(connection: Connection, model: str | None, context_tokens: int | None, base: str = "") -> Server:
    listed = connection.call(f"{base}/v1/models", may_load=bool(base))["data"] or []
    owner = listed[0].get("owned_by") if listed else None
    if owner == "llama-swap" and not base:
        # Only a model's own server can tokenize. It may know the model by another name.
        name = model or best_for_code(connection, [each["id"] for each in listed])
        return recognise(connection, None, context_tokens, f"/upstream/{quote(name)}")
    if owner not in ("llamacpp", "vllm", "sglang", "tabbyAPI") and not base:
        if version := connection.probe("/api/version", "version"):
            return OllamaServer(connection, model, context_tokens, str(version))
        if isinstance(models := connection.probe("/api/v1/models", "models"), list):
            return lm_studio(connection, model, models)
    if owner == "llamacpp" and isinstance(listed[0].get("status"), dict):
        return llama_router(connection, model, listed, base)
    if owner == "tabbyAPI":  # it serves the model that is loaded, whichever is named
        model = connection.probe(f"{base}/v1/model", "id") or model
    model = model or first_of(connection, [each["id"] for each in listed])
    entry: dict[str, Any] = next(
        (each for each in listed if each["id"] == model), listed[0] if len(listed) == 1 else {}
    )
    size = entry.get("max_model_len") or (entry.get("meta") or {}).get("n_ctx")
    if not size and owner in ("llamacpp", "tabbyAPI"):
        size = (connection.probe(f"{base}/props?model={quote(model)}", "default_generation_settings") or {}).get(
            "n_ctx"
        )
    server = OpenAiServer(connection, model, size or None, base)
    server.find_tokenizer("/v1/token/encode" if owner == "tabbyAPI" else "/tokenize", is_certain=owner == "llamacpp")
    if owner == "tabbyAPI":
        server.unlimited_top_k = 0  # it logs a warning for each request with -1
    return server


def llama_router(connection: Connection, model: str | None, listed: list[Any], base: str) -> Server:
    """llama-server, started with no model, lists all that it could load. It loads the one that a request names."""
    model = model or best_of_router(connection, listed, base)
    facts = connection.call(f"{base}/props?model={quote(model)}", may_load=True)
    server = OpenAiServer(connection, model, facts["default_generation_settings"].get("n_ctx") or None, base)
    server.find_tokenizer("/tokenize", is_certain=True)
    return server


def best_of_router(connection: Connection, listed: list[Any], base: str) -> str:
    """A code model that is in memory costs nothing more. Of the others, a small one is the least likely to hurt."""
    usable = [each for each in listed if each["status"]["value"] not in NOT_ON_DISK and writes_text(each)]
    usable.sort(key=lambda each: (bool(each["status"].get("failed")), billions_of_weights(each["id"])))
    running = [each["id"] for each in usable if each["status"]["value"] in IN_MEMORY]
    loads_on_request = connection.probe(f"{base}/props", "models_autoload") is not False
    if running and (any(map(CODE_MODEL.search, running)) or not loads_on_request):
        return best_for_code(connection, running)
    return best_for_code(connection, [*running, *(each["id"] for each in usable)])


def billions_of_weights(name: str) -> float:
    """The list gives no sizes, but most names do, as in "1.5B" or "350m"."""
    if not (match := SIZE_IN_NAME.search(name)):
        return math.inf
    return float(match[1]) / (1000 if match[2].lower() == "m" else 1)


def writes_text(entry: Any) -> bool:
    if is_embedding_model(entry["id"]) or NOT_FOR_TEXT.intersection(entry["status"].get("args") or ()):
        return False
    return "text" in (entry.get("architecture") or {}).get("output_modalities", ["text"])


def lm_studio(connection: Connection, model: str | None, models: list[Any]) -> Server:
    models = sorted(models, key=lambda each: (not each.get("loaded_instances"), each.get("size_bytes") or 0))
    model = model or best_for_code(connection, (each["key"] for each in models if each.get("type") != "embedding"))
    sizes = (
        instance["config"]["context_length"]
        for each in models
        for instance in each.get("loaded_instances") or ()
        if model in (each["key"], instance.get("id"))
    )
    if not (size := next(sizes, None)):  # the first request loads the model
        connection.call("/v1/completions", {"model": model, "prompt": "\n", "max_tokens": 1}, may_load=True)
    return OpenAiServer(connection, model, size)
