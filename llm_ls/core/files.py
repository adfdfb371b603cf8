from pathlib import Path

from llm_ls.core.errors import LlmLsError


def check_gguf(path: Path) -> None:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise LlmLsError(f"Cannot read the model {path}: {error.strerror}. Set model to a GGUF file.") from None
    if magic != b"GGUF":
        raise LlmLsError(f"{path} is not a GGUF file. Set model to a GGUF file, or to a preset (see `llm-ls models`).")
