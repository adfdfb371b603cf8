"""Reads and writes the user's config file, and checks and combines settings from it, the editor and the flags."""

import codecs
import difflib
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import platformdirs

from llm_ls.core.errors import LlmLsError
from llm_ls.core.files import replace_file
from llm_ls.core.settings import ACCEPTED, OPTION_NAMES, Settings

BACKSLASHES = r"Write a Windows path in single quotes, as in 'C:\models\m.gguf'."
LOCK_SECONDS = 5
SECTIONS = {name.partition(".")[0] for name in ACCEPTED if "." in name}
# These keep text private, or stop downloads and background work. A mistake in one must not restore its default.
PROTECTED_SETTINGS = frozenset(("exclude", "remote.url", "model", "notebook.model", "notebook.remember", "workAhead"))


class Problem(NamedTuple):
    message: str
    setting: str = ""  # the known setting whose value is bad, if that is the problem
    line: int | None = None  # in the config file

    @property
    def located(self) -> str:
        return f"{self.message} See line {self.line}." if self.line else self.message


class SettingsLayer(msgspec.Struct, frozen=True):
    """The usable values from one source, and what was wrong with the others."""

    values: dict[str, Any] = {}
    problems: list[Problem] = []
    unread: set[str] = set()  # the protected settings that the user may have meant to set


def flatten(values: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """Turns a table such as `remote = {url = ...}` into dotted names such as `remote.url`."""
    for name, value in values.items():
        if name in SECTIONS and (isinstance(value, Mapping) or not value):
            table = value if isinstance(value, Mapping) else dict.fromkeys(section_of(name))
            yield from ((f"{name}.{inner}", each) for inner, each in table.items())
        else:
            yield name, value


def section_of(section: str) -> list[str]:
    return [name.partition(".")[2] for name in ACCEPTED if name.startswith(f"{section}.")]


def nearest(name: str, names: Collection[str]) -> str:
    by_lower = {each.lower(): each for each in names}
    match = difflib.get_close_matches(name.lower(), by_lower, n=1)
    return f"Did you mean {by_lower[match[0]]}?" if match else f"The names are {', '.join(names)}."


def protected_settings_like(name: str) -> set[str]:
    """The protected settings that an unknown name may be a misspelling of, or be in the wrong table for."""
    words = {
        word.lower(): each for each in ACCEPTED for word in (each.partition(".")[0], each.rpartition(".")[2], each)
    }
    words |= {"model": "model", "remote": "remote.url", "notebook": "notebook.model"}
    guesses = (name.lower(), name.lower().rpartition(".")[2])
    matches = (match for guess in guesses for match in difflib.get_close_matches(guess, words, n=1))
    return set(PROTECTED_SETTINGS.intersection(map(words.__getitem__, matches)))


def line_of(name: str, text: str) -> int | None:
    """The number of the line where a config file sets the name, or else a name that ends as it does."""
    patterns = (rf"^[ \t\[]*{re.escape(name)}", rf"^[^#\n]*?\b{re.escape(name.rpartition('.')[2])}")
    found = (re.search(rf"""(?m){pattern}["']? *[=.\]]""", text) for pattern in patterns)
    return next((text.count("\n", 0, each.start()) + 1 for each in found if each), None)


def check_layer(values: object, source: str, text: str = "") -> SettingsLayer:
    """Keeps the valid settings, and explains the others. `text` is the config file's, for line numbers."""
    if not values:  # Lua sends an empty table as a list
        return SettingsLayer()
    if not isinstance(values, Mapping):
        problem = f'Bad settings in {source}: give names with values, such as {{"threads": 4}}.'
        return SettingsLayer({}, [Problem(problem)], set(PROTECTED_SETTINGS))
    layer = SettingsLayer()
    for name, value in flatten(values):
        value = [value] if name == "exclude" and isinstance(value, str) else value
        if name not in ACCEPTED:
            message = f"Unknown setting {name} in {source}. {nearest(name, ACCEPTED)}"
            layer.problems.append(Problem(message, line=line_of(name, text)))
            layer.unread.update(protected_settings_like(name))
        elif name == "notebook.options" and isinstance(value, Mapping) and (unknown := value.keys() - OPTION_NAMES):
            message = f"Unknown option {min(unknown)} in {source}. {nearest(min(unknown), OPTION_NAMES)}"
            layer.problems.append(Problem(message, name, line_of(name, text)))
        elif name == "stop" and isinstance(value, Mapping) and (lost := PROTECTED_SETTINGS.intersection(value)):
            # In TOML, a line that is added at the end of the file lands in its last table.
            message = f"{min(lost)} is inside stop in {source}. Move it above."
            layer.problems.append(Problem(message, line=line_of(min(lost), text)))
            layer.unread.update(lost)
        elif value is None:
            layer.values[name] = None
        else:
            try:
                msgspec.convert({name: value}, Settings)
                layer.values[name] = value
            except msgspec.ValidationError:
                shown = "..." if name == "remote.url" else repr(value)[:200]  # a URL may hold a password
                message = f"Bad setting {name} = {shown} in {source}. Set it to {ACCEPTED[name]}."
                layer.problems.append(Problem(message, name, line_of(name, text)))
                layer.unread.update(PROTECTED_SETTINGS & {name})
    return layer


def combine(*weakest_first: SettingsLayer) -> Settings:
    """Merges layers into settings. A later layer wins, except where its value is null."""
    pairs = (pair for layer in weakest_first for pair in layer.values.items())
    return msgspec.convert({name: value for name, value in pairs if value is not None}, Settings)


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
        return SettingsLayer({}, [Problem(f"Cannot read {path}: {error}. {fix}")], set(PROTECTED_SETTINGS))


def write_config(values: Mapping[str, str]) -> None:
    """Sets values in the config file. Its other settings, comments and line endings stay, and so does a link."""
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
    replace_file(new, path)
