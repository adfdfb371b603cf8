"""The user's config file."""

import codecs
import tomllib
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import PROTECTED_SETTINGS, SettingsLayer, check_layer

BACKSLASHES = r"Write a Windows path in single quotes, as in 'C:\models\m.gguf'."
LOCK_SECONDS = 5


def config_path() -> Path:
    return platformdirs.user_config_path("llm-ls", appauthor=False) / "config.toml"


def read_config() -> SettingsLayer:
    path, text = config_path(), ""
    try:
        return check_layer(tomllib.loads(text := path.read_text(encoding="utf-8-sig")), str(path), text)
    except FileNotFoundError:
        return SettingsLayer()
    except (OSError, ValueError) as error:
        is_escape = "\\" in text and any(word in str(error) for word in ("Unescaped", "hex value", "Unicode scalar"))
        fix = BACKSLASHES if is_escape else "Correct it, and save it as UTF-8 TOML."
        return SettingsLayer({}, [f"Cannot read {path}: {error}. {fix}"], set(PROTECTED_SETTINGS))


def write_config(values: Mapping[str, str]) -> None:
    """Keeps the file's other settings, comments and line endings, and a link to it. Editors take turns."""
    from filelock import FileLock  # these are slow to import
    from tomlkit.exceptions import TOMLKitError

    path = config_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock"), LOCK_SECONDS):
            rewrite(path.resolve(), values)
    except (OSError, ValueError, TypeError, TOMLKitError) as error:
        raise LlmLsError(f"Cannot save to {path}: {error}. Correct that, or set model there yourself.") from None


def rewrite(path: Path, values: Mapping[str, str]) -> None:
    import tomlkit

    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    old = path.read_bytes()
    document = tomlkit.parse(old.decode("utf-8-sig").replace("\r\n", "\n"))
    for name, value in values.items():
        section, _, inner = name.partition(".")
        if inner and section in document:
            document[section][inner] = value
        else:
            document[name] = value
    (new := path.with_name(f".{path.name}.new")).write_text(
        tomlkit.dumps(document),
        encoding="utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8",
        newline="\r\n" if b"\r\n" in old else "\n",
    )
    new.chmod(path.stat().st_mode)
    new.replace(path)
