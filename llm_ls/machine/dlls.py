"""Where Windows looks for the libraries that llama.cpp and the GPU's drivers need."""

import ctypes
import os
import sys
from collections.abc import MutableMapping
from pathlib import Path

TOOLKIT_VARIABLES = ("CUDA_PATH", "HIP_PATH")


def ignore_working_folder() -> None:
    """That folder is the user's project, and a library there must never run."""
    if sys.platform == "win32":
        # This folder, which has no libraries, takes its place in the search. An empty name does not under Wine.
        ctypes.windll.kernel32.SetDllDirectoryW(str(Path(__file__).parent))


def drop_missing_toolkits(environment: MutableMapping[str, str]) -> None:
    """On Windows, llama_cpp cannot be imported if one of these variables names a folder without `bin` and `lib`."""
    for variable in TOOLKIT_VARIABLES:
        if variable not in environment:
            continue
        programs = Path(environment[variable], "bin")
        has_programs = is_folder(programs)
        if has_programs and is_folder(programs.with_name("lib")):
            continue
        del environment[variable]
        if has_programs:  # CUDA's runtime may be installed without its development files
            environment["PATH"] = f"{environment.get('PATH', '')}{os.pathsep}{programs}"


def is_folder(path: Path) -> bool:
    return path.is_absolute() and os.path.isdir(path)  # noqa: PTH112 - pathlib raises where access is denied
