"""The settings in force, from the config file, the editor and the flags."""

from collections.abc import Callable, Mapping

from llm_ls.core.config import read_config, write_config
from llm_ls.core.settings import Layer, Settings, check_layer, combine

SECTION = "llm-ls"


class Configuration:
    def __init__(self, flags: Layer, on_change: Callable[[Settings, list[str]], None]) -> None:
        self._flags, self._on_change = flags, on_change
        self.initial = self._changed = self._chosen = Layer()

    def _above_the_file(self) -> tuple[Layer, Layer]:
        # One layer, so that a null in a change clears what the editor set at the start.
        editor = Layer(self.initial.values | self._changed.values, self.initial.problems + self._changed.problems)
        return editor, self._flags

    def read(self) -> tuple[Settings, list[str]]:
        layers = (read_config(), *self._above_the_file(), self._chosen)
        return combine(*layers), [problem for layer in layers for problem in layer.problems]

    def apply(self) -> None:
        self._on_change(*self.read())

    def change(self, settings: object) -> None:
        self._changed, self._chosen = editor_layer(settings), Layer()
        self.apply()

    def choose(self, values: Mapping[str, str]) -> bool:
        """Saves and applies them. Returns whether the editor's settings or the flags will win again later."""
        write_config(values)
        self._chosen = Layer(dict(values))
        self.apply()
        stronger = self._above_the_file()
        return any(layer.values.get(name) not in (None, value) for layer in stronger for name, value in values.items())


def editor_layer(settings: object) -> Layer:
    """Editors send our settings alone, or in a section with our name."""
    section = settings.get(SECTION, settings) if isinstance(settings, dict) else settings
    return check_layer(section, "the editor's settings")
