"""The settings, and how the config file, the editor and the flags combine."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
import platformdirs
from msgspec import Meta

from llm_ls.core.options import StopStrings, WritingOptions

ANY_LANGUAGE = "*"
ModelName = Annotated[str, Meta(min_length=1)]
ContextTokens = Annotated[int, Meta(ge=64, le=2**20)]
MOST_SECONDS = 30 * 24 * 3600
FamilyName = Literal[
    "qwen",
    "codegemma",
    "granite-4",
    "granite",
    "mellum",
    "starcoder2",
    "codellama",
    "deepseek-coder",
    "codestral",
    "seed-coder",
    "none",
]


class Settings(msgspec.Struct, frozen=True, rename="camel"):
    model: ModelName | None = None
    context_tokens: ContextTokens | None = None
    gpu_layers: Annotated[int, Meta(ge=-1, le=9999)] | None = None
    threads: Annotated[int, Meta(ge=1, le=512)] | None = None
    anchor: Literal["line", "cursor"] = "line"
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.3
    stop: StopStrings | dict[str, StopStrings] = ()
    exclude: tuple[str, ...] = ()
    work_ahead: bool = True
    keep_alive: Annotated[int, Meta(ge=0, le=MOST_SECONDS)] = 600
    idle_unload: Annotated[int, Meta(ge=1, le=MOST_SECONDS)] = 3600
    notebook_model: ModelName | None = msgspec.field(default=None, name="notebook.model")
    notebook_context_tokens: ContextTokens | None = msgspec.field(default=None, name="notebook.contextTokens")
    notebook_options: WritingOptions = msgspec.field(default=WritingOptions(), name="notebook.options")
    remote_url: Annotated[str, Meta(pattern="^https?://.")] | None = msgspec.field(default=None, name="remote.url")
    remote_model: ModelName | None = msgspec.field(default=None, name="remote.model")
    remote_family: FamilyName = msgspec.field(default="qwen", name="remote.family")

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
    "exclude": "a list of patterns as in .gitignore",
    "workAhead": "true or false",
    "keepAlive": "the seconds that a model stays loaded after its last editor, from 0",
    "idleUnload": "the seconds that an unused model stays loaded, from 1",
    "notebook.model": "a preset, the path of a GGUF file, or a hub owner/repo[:file]",
    "notebook.contextTokens": "a number of tokens from 64 to 1048576",
    "notebook.options": "a table of generation options, such as {temperature = 1.0, dry = true}",
    "remote.url": "an address such as http://gpubox:8080",
    "remote.model": "the name that the server gives its model",
    "remote.family": f"one of {', '.join(get_args(FamilyName))}",
}
SECTIONS = {name.partition(".")[0] for name in ACCEPTED if "." in name}


class Layer(msgspec.Struct, frozen=True):
    """The usable values from one source, and what was wrong with the others."""

    values: dict[str, Any] = {}
    problems: list[str] = []


def flatten(values: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """A section may be a table, or part of each name."""
    for name, value in values.items():
        if name in SECTIONS and (isinstance(value, Mapping) or not value):
            table = value if isinstance(value, Mapping) else dict.fromkeys(section_of(name))
            yield from ((f"{name}.{inner}", each) for inner, each in table.items())
        else:
            yield name, value


def section_of(section: str) -> list[str]:
    return [name.partition(".")[2] for name in ACCEPTED if name.startswith(f"{section}.")]


def check_layer(values: object, source: str) -> Layer:
    if not values:  # Lua sends an empty table as a list
        return Layer()
    if not isinstance(values, Mapping):
        return Layer(problems=[f'Bad settings in {source}: give names with values, such as {{"model": "tiny"}}.'])
    layer = Layer()
    for name, value in flatten(values):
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
                shown = "..." if name == "remote.url" else repr(value)[:200]  # a URL may hold a password
                layer.problems.append(f"Bad setting {name} = {shown} in {source}. Set it to {ACCEPTED[name]}.")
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
