"""The settings, with their types, their defaults and their descriptions."""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, field

from llm_ls.core.options import NotebookOptions, StopStrings

ANY_LANGUAGE = "*"
ModelName = Annotated[str, Meta(min_length=1)]
ContextTokens = Annotated[int, Meta(ge=64, le=2**20)]
MAX_SECONDS = 30 * 24 * 3600
MAX_DELAY = 60_000  # milliseconds
FamilyName = Literal[
    "qwen",
    "qwen3-coder",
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


A_MODEL = "a preset, the path of a GGUF file, ollama:NAME, or a hub owner/repo[:file]"
A_CONTEXT = "a number of tokens from 64 to 1048576"
A_SWITCH = "true or false"
A_FAMILY = f"one of {', '.join(get_args(FamilyName))}"


def about(meaning: str, accepts: str, unset: str = "") -> Meta:
    """Describes a setting. `accepts` completes "Set it to" in errors, and `unset` describes the default."""
    return Meta(description=meaning, extra={"accepts": accepts, "unset": unset})


class Settings(msgspec.Struct, frozen=True, rename="camel"):
    model: Annotated[
        ModelName | None,
        about(
            "The model: a preset, the path of a GGUF file, `ollama:NAME`, or `owner/repo[:file]` on huggingface.co. "
            "It is not used for code while `remote.url` is set.",
            A_MODEL,
            "the best that suits the machine",
        ),
    ] = None
    family: Annotated[
        FamilyName | None,
        about(f"The prompt format of `model`, if llm-ls takes it for another: {A_FAMILY}.", A_FAMILY, "by the model"),
    ] = None
    context_tokens: Annotated[
        ContextTokens | None,
        about(
            "How many tokens the prompt and the output may have together. More take longer to read in a pause.",
            A_CONTEXT,
            "4096, of which suggestions use less on most CPUs",
        ),
    ] = None
    gpu_layers: Annotated[
        Annotated[int, Meta(ge=-1, le=9999)] | None,
        about(
            "How many of the model's layers run on the GPU: 0 for none, -1 for all.",
            "a number of layers, 0 for the CPU or -1 for all",
            "all that fit",
        ),
    ] = None
    threads: Annotated[
        Annotated[int, Meta(ge=1, le=512)] | None,
        about("CPU threads to use.", "a number of threads from 1 to 512", "the free performance cores, up to 16"),
    ] = None
    anchor: Annotated[
        Literal["line", "cursor"],
        about(
            "Where the prompt's prefix ends: on a `line` above the cursor, or at the `cursor`, which is slower.",
            '"line" or "cursor"',
        ),
    ] = "line"
    min_confidence: Annotated[
        float,
        Meta(ge=0, le=1),
        about(
            "How likely a suggestion must be to be right, for it to show as you type. "
            "0 shows everything, 0.1 is eager, and 0.5 is careful.",
            "a number from 0 (show everything) to 1",
        ),
    ] = 0.3
    delay: Annotated[
        int,
        Meta(ge=0, le=MAX_DELAY),
        about(
            "Milliseconds from a key until a new suggestion may show. The model works meanwhile.",
            f"a number of milliseconds from 0 to {MAX_DELAY}",
        ),
    ] = 0
    in_comments: Annotated[bool, about("Suggest as you type in comments too.", A_SWITCH)] = True
    stop: Annotated[
        StopStrings | dict[str, StopStrings],
        about(
            "Strings that end a suggestion: one list, or a list for each language id, where `*` stands for the rest.",
            "a list of non-empty strings, or a table of such lists by language",
        ),
    ] = ()
    exclude: Annotated[
        tuple[str, ...],
        about(
            "Files that the model must not see while you edit another file, as patterns like those in `.gitignore`.",
            "a list of patterns as in .gitignore",
        ),
    ] = ()
    work_ahead: Annotated[
        bool,
        about(
            "Use pauses to read other files and work out the next suggestions. Turn it off to save battery.", A_SWITCH
        ),
    ] = True
    completion_menu: Annotated[bool, about("Also put the suggestion in the editor's completion menu.", A_SWITCH)] = (
        False
    )
    keep_alive: Annotated[
        int,
        Meta(ge=0, le=MAX_SECONDS),
        about(
            "Seconds that a model stays loaded after its last editor has gone.",
            "the seconds that a model stays loaded after its last editor, from 0",
        ),
    ] = 600
    idle_unload: Annotated[
        int,
        Meta(ge=1, le=MAX_SECONDS),
        about("Seconds that an unused model stays loaded.", "the seconds that an unused model stays loaded, from 1"),
    ] = 3600
    notebook_model: Annotated[
        ModelName | None,
        about(
            "The model for notebook mode and prose, named as `model` is.",
            A_MODEL,
            "`model` if that is set, else the prose preset once it is downloaded",
        ),
    ] = field(default=None, name="notebook.model")
    notebook_context_tokens: Annotated[
        ContextTokens | None,
        about(
            "Tokens for the notebook's prompt and output.",
            A_CONTEXT,
            "4096, or `contextTokens` if one model serves both",
        ),
    ] = field(default=None, name="notebook.contextTokens")
    notebook_options: Annotated[
        NotebookOptions,
        about(
            "Options, such as `temperature` and `dry`, for notebook mode and `llm-ls continue`.",
            "a table of generation options, such as {temperature = 1.0, dry = true}",
            "none",
        ),
    ] = field(default=NotebookOptions(), name="notebook.options")
    notebook_chat_model: Annotated[
        ModelName | None,
        about(
            "The model that rewrites by instruction, named as `model` is. It needs a chat template.",
            A_MODEL,
            "a model that you have named, if it can, else a chat preset once it is downloaded",
        ),
    ] = field(default=None, name="notebook.chatModel")
    notebook_remember: Annotated[
        bool,
        about("Keep a notebook's text, takes, probabilities, pin and options in your state folder.", A_SWITCH),
    ] = field(default=True, name="notebook.remember")
    remote_url: Annotated[
        Annotated[str, Meta(pattern="^https?://.")] | None,
        about(
            "A server, such as Ollama, LM Studio or llama-server, to use in place of a local model. "
            "Your text is sent there.",
            "an address such as http://gpubox:8080",
        ),
    ] = field(default=None, name="remote.url")
    remote_model: Annotated[
        ModelName | None,
        about(
            "The remote model's name.",
            "the name that the server gives its model",
            "the server's first, or its best for code",
        ),
    ] = field(default=None, name="remote.model")
    remote_family: Annotated[
        FamilyName | None, about("The remote model's prompt format, named as `family` is.", A_FAMILY, "by the model")
    ] = field(default=None, name="remote.family")

    def stop_for(self, language: str = ANY_LANGUAGE) -> tuple[str, ...]:
        if isinstance(self.stop, tuple):
            return self.stop
        return self.stop.get(language, self.stop.get(ANY_LANGUAGE, ()))


ABOUT: dict[str, Any] = {each.encode_name: get_args(each.type)[-1] for each in msgspec.structs.fields(Settings)}
ACCEPTED: dict[str, str] = {name: meta.extra["accepts"] for name, meta in ABOUT.items()}
OPTION_NAMES = [each.encode_name for each in msgspec.structs.fields(NotebookOptions)]
