"""Pins what llm-ls would measure of the machine, so that a busy or a fast one changes no prompt and no model.

The tests put this folder on PYTHONPATH, so every Python that they start runs this file first. It imports nothing of
llm-ls, and patches each module as it loads. LLM_LS_TEST_SPEED holds the two fields of `Speed`. Without it, llm-ls
measures as usual.

On Windows it also makes platformdirs obey the XDG variables, by which tests keep out of the user's own folders.
"""

import os
import sys
from importlib.machinery import PathFinder

VARIABLE = "LLM_LS_TEST_SPEED"


def pin_local_speed(module):
    real_init = module.SpeedMeter.__init__

    def init(meter, measured):
        real_init(meter, measured)
        if pinned := os.environ.get(VARIABLE):
            meter.speed = module.Speed(*map(float, pinned.split()))
            meter.record = lambda *_: None

    module.SpeedMeter.__init__ = init


def pin_remote_speed(module):
    measure = module.Pace.speed.fget
    module.Pace.speed = property(lambda pace: module.REMOTE_SPEED if os.environ.get(VARIABLE) else measure(pace))


def unless_pinned(function):
    return lambda *arguments: False if os.environ.get(VARIABLE) else function(*arguments)


def pin_free_cores(module):
    module.FreeCores.look = unless_pinned(module.FreeCores.look)


def pin_power(module):
    module.is_on_battery = unless_pinned(module.is_on_battery)


def pin_default_size(module):
    module.measure_machine = unless_pinned(module.measure_machine)


def obey_xdg(module):
    def redirected(variable, usual):
        def folder(dirs):
            base = os.environ.get(variable)
            return os.path.join(base, dirs.appname) if base else usual.fget(dirs)  # noqa: PTH118 - slow to import

        return property(folder)

    for kind in ("cache", "config", "state"):
        name = f"user_{kind}_dir"
        setattr(module.Windows, name, redirected(f"XDG_{kind.upper()}_HOME", getattr(module.Windows, name)))


PATCHES = {
    "llm_ls.core.speed": pin_local_speed,
    "llm_ls.backends.remote.pace": pin_remote_speed,
    "llm_ls.machine.cores": pin_free_cores,
    "llm_ls.machine.power": pin_power,
    "llm_ls.models.sizing": pin_default_size,
    "platformdirs.windows": obey_xdg,
}


class PatchingFinder:
    @staticmethod
    def find_spec(name, path, target=None):
        spec = PathFinder.find_spec(name, path, target) if name in PATCHES else None
        if spec:
            load = spec.loader.exec_module

            def load_and_patch(module):
                load(module)
                PATCHES[name](module)

            spec.loader.exec_module = load_and_patch
        return spec


sys.meta_path.insert(0, PatchingFinder)
for loaded in PATCHES.keys() & sys.modules.keys():
    PATCHES[loaded](sys.modules[loaded])
