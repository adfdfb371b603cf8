"""Works out the settings in force from the config file, the editor and the flags.

A mistake never switches off a protected setting, such as `exclude`: we keep its last good value, or take the safe side.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from llm_ls.core.config import (
    PROTECTED_SETTINGS,
    SECTIONS,
    Problem,
    SettingsLayer,
    check_layer,
    combine,
    protected_settings_like,
    read_config,
)
from llm_ls.core.settings import ACCEPTED, Settings

SECTION = "llm-ls"
EXTENSION_SETTINGS = {"command", "enabled", "automatic", "nextEdit", "nextWords", "colours"}
DOWNLOAD_SETTINGS = {"model", "notebook.model", "remote.url"}


class EffectiveSettings(NamedTuple):
    settings: Settings
    problems: list[str]
    why_no_downloads: str | None  # the reason, if there are to be none


class LastGoodLayer:
    """Remembers one source's last settings that had no mistake, to stand in for those that cannot be read."""

    def __init__(self) -> None:
        self._good: SettingsLayer | None = None

    def repair(self, layer: SettingsLayer) -> SettingsLayer:
        if not (good := self._good) or not layer.unread:
            self._good = None if layer.unread else layer
            return layer
        if layer.unread == PROTECTED_SETTINGS:
            problem = Problem(f"{layer.problems[0].located} Until then, the last good settings hold.")
            return SettingsLayer(good.values, [problem])
        # A bad exclude was an attempt to keep more out than before, so the old one is not enough.
        kept = {name: good.values[name] for name in layer.unread - {"exclude"} if good.values.get(name) is not None}
        return SettingsLayer(layer.values | kept, layer.problems, layer.unread - kept.keys())


class Configuration:
    def __init__(self, flags: SettingsLayer, on_change: Callable[[EffectiveSettings], None]) -> None:
        self._flags, self._on_change = flags, on_change
        self.initial = self._changed = self.chosen = SettingsLayer()
        self._file, self._editor = LastGoodLayer(), LastGoodLayer()
        self._broken_file: SettingsLayer | None = None

    def _editor_layer(self) -> SettingsLayer:
        """The editor's first and latest settings as one layer, so that a null in the latest clears the first."""
        initial, changed = self.initial, self._changed
        # A mistake in the first settings is gone once a change has given that setting again.
        old = [each for each in initial.problems if each.setting not in changed.values]
        unread = (initial.unread - changed.values.keys()) | changed.unread
        return SettingsLayer(initial.values | changed.values, [*dict.fromkeys(old + changed.problems)], unread)

    def read(self) -> EffectiveSettings:
        file = read_config()
        self._broken_file = file if file.problems else None
        layers = (
            self._file.repair(file),
            self._editor.repair(self._editor_layer()),
            self._flags,
            self.chosen,
        )
        settings = combine(*layers)
        problems = [problem.located for layer in layers for problem in layer.problems]
        unread = set[str]().union(*(layer.unread for layer in layers))
        limits = []
        if "exclude" in unread:
            settings, limits = replace(settings, exclude=("*",)), ["no other file is read"]
        if "workAhead" in unread and all(layer.values.get("workAhead") is None for layer in layers):
            settings, limits = replace(settings, work_ahead=False), [*limits, "workAhead is off"]
        if "notebook.remember" in unread and all(layer.values.get("notebook.remember") is None for layer in layers):
            settings, limits = replace(settings, notebook_remember=False), [*limits, "no takes are kept"]
        if unread & DOWNLOAD_SETTINGS:
            limits.append("nothing is downloaded")
        if limits:
            culprit = next(layer for layer in layers if layer.unread).problems[0].located
            problems[problems.index(culprit)] = culprit = (
                f"{culprit} Until the settings are correct, {' and '.join(limits)}."
            )
            return EffectiveSettings(settings, problems, culprit if unread & DOWNLOAD_SETTINGS else None)
        return EffectiveSettings(settings, problems, None)

    def apply(self) -> None:
        self._on_change(self.read())

    def notice_correction(self) -> None:
        """While the config file has a mistake, it is read again at each edit, so that mending it needs no restart."""
        if self._broken_file and read_config() != self._broken_file:
            self.apply()

    def change(self, settings: object) -> None:
        self._changed, self.chosen = editor_layer(settings), SettingsLayer()
        self.apply()

    def choose(self, chosen: SettingsLayer) -> None:
        """Applies a choice from the model menu. It outranks all other settings until the editor's settings change."""
        self.chosen = chosen
        self.apply()

    def would_override(self, values: Mapping[str, str]) -> bool:
        """Whether the editor's settings or the flags would win over these in the config file."""
        stronger = (self._editor_layer(), self._flags)
        return any(layer.values.get(name) not in (None, value) for layer in stronger for name, value in values.items())


def editor_layer(settings: object) -> SettingsLayer:
    """Checks the editor's settings, which it may send alone or in a section with our name."""
    if isinstance(settings, dict) and SECTION in settings:
        settings = settings[SECTION]
    elif isinstance(settings, dict):  # eglot sends the sections of all its servers
        settings = {name: value for name, value in settings.items() if not is_foreign_section(name, value)}
    return check_layer(settings, "the editor's settings")


def is_foreign_section(name: str, value: object) -> bool:
    is_like_ours = name in {*ACCEPTED, *SECTIONS} or name.lower().startswith("llm") or protected_settings_like(name)
    return isinstance(value, dict) and not is_like_ours


def without_extension_settings(section: object) -> object:
    """The section that VS Code answers with also holds the settings that only our extension reads."""
    if not isinstance(section, dict):
        return section
    return {name: value for name, value in section.items() if name not in EXTENSION_SETTINGS}
