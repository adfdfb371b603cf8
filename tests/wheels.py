"""The llama-cpp-python that is installed here, as a wheel again, so that trying an installation compiles nothing.

python -m tests.wheels FOLDER
"""

import importlib.metadata
import re
import sys
import zipfile
from pathlib import Path


def write_llama_wheel(folder, damaged=False):
    found = importlib.metadata.distribution("llama-cpp-python")
    tag = re.search(r"Tag: (\S+)", found.read_text("WHEEL"))[1]
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel := folder / f"llama_cpp_python-{found.version}-{tag}.whl", "w") as archive:
        for file in found.files:
            if file.parts[0].startswith("llama_cpp") and file.suffix != ".pyc" and file.name != "direct_url.json":
                is_cut = damaged and file.parent.name == "lib"
                archive.writestr(file.as_posix(), b"" if is_cut else file.read_binary())
    return wheel


def write_index(folder, name, damaged=False):
    """A stand-in for one of the makers' indexes. Returns the value for LLM_LS_WHEELS."""
    wheel = write_llama_wheel(folder / name / "llama-cpp-python", damaged)
    wheel.with_name("index.html").write_text(f'<!DOCTYPE html><a href="{wheel.name}">{wheel.name}</a>')
    return folder.as_uri()


if __name__ == "__main__":
    print(write_llama_wheel(Path(sys.argv[1])))
