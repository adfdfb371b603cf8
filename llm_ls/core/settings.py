"""The settings, and how the config file, the editor and the flags combine."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import platformdirs
from msgspec import Meta

StopString = Annotated[str, Meta(min_length=1)]
ANY_LANGUAGE = "*"


class Settings(msgspec.Struct, frozen=True, rename="camel"):
    model: Annotated[str, Meta(min_length=1)] | None = None
    context_tokens: Annotated[int, Meta(ge=64, le=2**20)] | None = None
    gpu_layers: Annotated[int, Meta(ge=-1, le=9999)] | None = None
    threads: Annotated[int, Meta(ge=1, le=512)] | None = None
    anchor: Literal["line", "cursor"] = "line"
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.1
    stop: tuple[StopString, ...] | dict[str, tuple[StopString, ...]] = ()

    def stop_for(self, language: str = ANY_LANGUAGE) -> tuple[str, ...]:
        if isinstance(self.stop, tuple):
            return self.stop
        return self.stop.get(language, self.stop.get(ANY_LANGUAGE, ()))


# Completes "Set it to ...", in error messages and in --help.
ACCEPTED = {
    "model": "a preset, the path of a GGUF file, or a hub owner/repo[:file]",
    "contextTokens": "a number of tokens from 64 to 1048576",
    "gpuLayers": "a number of layers, 0 for the CPU or -1 for all",
    "threads": "a number of threads from 1 to 512",
    "anchor": '"line" or "cursor"',
    "minConfidence": "a number from 0 (show everything) to 1",
    "stop": "a list of non-empty strings, or a table of such lists by language",
}


class Layer(msgspec.Struct, frozen=True):
    """The usable values from one source, and what was wrong with the others."""

    values: dict[str, Any] = {}
    problems: list[str] = []


def check_layer(values: object, source: str) -> Layer:
    if not values:  # Lua sends an empty table as a list
        return Layer()
    if not isinstance(values, Mapping):
        return Layer(problems=[f'Bad settings in {source}: give names with values, such as {{"model": "tiny"}}.'])
    layer = Layer()
    for name, value in values.items():
        if name not in ACCEPTED:
            nearest = difflib.get_close_matches(name, ACCEPTED, n=1)
            fix = f"Did you mean {nearest[0]}?" if nearest else f"The settings are {', '.join(ACCEPTED)}."
            layer.problems.append(f"Unknown setting {name} in {source}. {fix}")
        elif value is None:
            layer.values[name] = None
        else:
            try:
                msgspec.convert({name: value}, Settings)
                layer.values[name] = value
            except msgspec.ValidationError:
                layer.problems.append(f"Bad setting {name} = {value!r} in {source}. Set it to {ACCEPTED[name]}.")
    return layer


def config_path() -> Path:
    return platformdirs.user_config_path("llm-ls", appauthor=False) / "config.toml"


def read_config() -> Layer:
    path = config_path()
    try:
        return check_layer(tomllib.loads(path.read_text(encoding="utf-8-sig")), str(path))
    except FileNotFoundError:
        return Layer()
    except (OSError, ValueError) as error:
        return Layer(problems=[f"Cannot read {path}: {error}. Correct it, and save it as UTF-8 TOML."])


def combine(*weakest_first: Layer) -> Settings:
    """A null leaves a setting to the weaker layers."""
    pairs = (pair for layer in weakest_first for pair in layer.values.items())
    return msgspec.convert({name: value for name, value in pairs if value is not None}, Settings)
