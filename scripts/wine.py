"""Run the Windows build's tests under Wine, on this checkout. Needs Debian 12, micromamba and `run.py setup`.

python3 scripts/wine.py     (sets up what is missing, and runs the usual tests)
python3 scripts/wine.py test PYTEST ARGUMENTS
python3 scripts/wine.py python ARGUMENTS     (for example: -m llm_ls doctor)
python3 scripts/wine.py setup

The first run installs Debian's packages, which needs root, and compiles llama.cpp. All else is kept in
~/.cache/llm-ls-ci/wine. Wine is not Windows: a pass here does not show that a real Windows would pass.
"""

import getpass
import hashlib
import os
import shutil
import subprocess
import sys
import threading
import tomllib
import zipfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "scripts/constraints.txt"
TOOLS = Path(os.environ.get("LLM_LS_VENV") or ROOT / ".venv") / "bin"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = CACHE / "llm-ls-ci/wine"
PREFIX = HOME / "prefix"
PYTHON = HOME / "python"
VENV = HOME / "venv"
WHEELS = HOME / "wheels"

DEBIAN = ["wine", "wine64", "g++-mingw-w64-x86-64-posix", "cmake", "ninja-build"]
# Later Pythons ask WMI for the system's version, which Wine 8 cannot answer.
CONDA = ["python=3.11"]
TEST_TOOLS = ["editables", "hatchling", "hypothesis", "pip", "pytest", "pytest-timeout", "pytest-xdist"]
COMPILER = "x86_64-w64-mingw32-g++-posix"
COMPILER_LIBRARIES = ["libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"]
CMAKE_OPTIONS = {
    "CMAKE_SYSTEM_NAME": "Windows",
    "CMAKE_SYSTEM_PROCESSOR": "AMD64",
    "CMAKE_C_COMPILER": "x86_64-w64-mingw32-gcc-posix",
    "CMAKE_CXX_COMPILER": COMPILER,
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_C_FLAGS": "-D_WIN32_WINNT=0x0601",  # MinGW's headers lack a type that ggml uses on later versions
    "CMAKE_CXX_FLAGS_RELEASE": "-O1 -DNDEBUG",  # it compiles faster, and no test measures speed
    "BUILD_SHARED_LIBS": "ON",
    "GGML_NATIVE": "OFF",
    "GGML_AVX": "ON",
    "GGML_AVX2": "ON",
    "GGML_F16C": "ON",
    "GGML_FMA": "ON",
    "GGML_OPENMP": "OFF",
    "LLAMA_BUILD_COMMON": "OFF",
}

# Wine starts a server in seconds, so these are the tests that depend most on the system.
USUAL_TESTS = [
    "tests/test_windows.py",
    "tests/test_windows_install.py",
    "tests/test_other_systems.py",
    "tests/test_settings.py",
    "tests/test_server.py",
    "tests/test_project_edits.py",
    "tests/test_cli.py::test_complete",
    "tests/test_doctor.py::test_a_real_model_passes",
    "tests/test_host.py::test_stop_frees_the_model_at_once",
    "tests/test_host.py::test_an_idle_model_is_unloaded_and_comes_back",
    "tests/test_models.py::test_two_downloads_at_once_fetch_the_file_once",
    "tests/test_models.py::test_granite_is_built_and_its_download_is_deleted",
    "tests/test_sittings.py::test_all_of_it_survives_a_kill_and_an_edit_elsewhere",
]


def run(*command: str | Path, **variables: str) -> None:
    subprocess.run(command, check=True, env={**os.environ, **variables})


def once(step: Callable[[], None], *inputs: object) -> None:
    """Runs a step, unless it has already succeeded with these inputs."""
    stamp = HOME / f"{step.__name__}.stamp"
    wanted = hashlib.sha256(repr(inputs).encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Setting up: {step.__name__.replace('_', ' ')}", flush=True)
        step()
        stamp.write_text(wanted)


def requirements() -> list[str]:
    return list(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


def llama_requirement() -> str:
    return next(each for each in requirements() if each.startswith("llama-cpp-python=="))


def install_debian_packages() -> None:
    if subprocess.run(["dpkg", "-s", *DEBIAN], capture_output=True).returncode:
        apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600"]
        run(*apt, "update")
        run(*apt, "install", "-y", "--no-install-recommends", *DEBIAN)


def build_llama() -> None:
    """Makes a Windows wheel of llama-cpp-python, with only the libraries that we load."""
    work = HOME / "compiling"  # it stays after a failure, so that the next run goes on from there
    only_source = ["--no-deps", "--no-binary", "llama-cpp-python"]
    run(TOOLS / "python", "-m", "pip", "download", "-q", "-d", work, *only_source, llama_requirement())
    source = work / llama_requirement().replace("-", "_").replace("==", "-")
    run("tar", "-xf", f"{source}.tar.gz", "-C", work, "--no-same-owner")
    options = [f"-D{name}={value}" for name, value in CMAKE_OPTIONS.items()]
    run("cmake", "-S", source / "vendor/llama.cpp", "-B", source / "build", "-G", "Ninja", *options)
    run("cmake", "--build", source / "build", "--target", "llama")
    write_wheel(source, list((source / "build").rglob("*.dll")))
    shutil.rmtree(work)


def write_wheel(source: Path, libraries: list[Path]) -> None:
    for name in COMPILER_LIBRARIES:
        libraries.append(Path(subprocess.check_output([COMPILER, f"-print-file-name={name}"], text=True).strip()))
    files = {str(file.relative_to(source)): file.read_bytes() for file in (source / "llama_cpp").rglob("*.py")}
    files |= {f"llama_cpp/lib/{library.name}": library.read_bytes() for library in libraries}
    info = f"{source.name}.dist-info"
    files[f"{info}/METADATA"] = (source / "PKG-INFO").read_bytes()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-win_amd64\n"
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"]).encode()
    WHEELS.mkdir(exist_ok=True)
    with zipfile.ZipFile(WHEELS / f"{source.name}-py3-none-win_amd64.whl", "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)


def windows_path(path: Path) -> str:
    """Wine shows the whole file system as drive Z."""
    return "Z:" + str(path).replace("/", "\\")


def wine_variables() -> dict[str, str]:
    folders = [VENV / "Scripts", PYTHON, PYTHON / "Library/bin"]
    return {
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),
        # NumPy needs Microsoft's C runtime. The others need a display.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,vulkan-1,winedbg.exe,winemenubuilder.exe=",
        "WINEPATH": ";".join(map(windows_path, folders)),
        "PYTHONUTF8": "1",  # for the tests' own files. They do not pass it on to llm-ls.
        "LC_ALL": "C.UTF-8",  # how Wine spells file names. Windows programs still get code page 1252.
    }


def install_python() -> None:
    shutil.rmtree(PYTHON, ignore_errors=True)
    run("micromamba", "create", "-q", "-y", "-p", PYTHON, "--platform", "win-64", "-c", "conda-forge", *CONDA)
    # micromamba puts pure Python packages where Linux has them, and Wine would take that `lib` for `Lib`.
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)


def make_prefix() -> None:
    run("wine", "winecfg", "-v", "win10", **wine_variables())


def install_libraries() -> None:
    """Users run llm-ls in a virtual environment, whose python.exe only launches the real one. So the tests do too."""
    if run_python("-m", "venv", "--clear", "--without-pip", windows_path(VENV), python=PYTHON / "python.exe"):
        sys.exit("Could not make a virtual environment.")
    for_windows = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.11", "--only-binary", ":all:"]
    places = ["--find-links", str(WHEELS), "--target", str(VENV / "Lib/site-packages"), "--link-mode", "copy"]
    install = ["pip", "install", "-q", "--python", str(TOOLS / "python"), "-c", str(CONSTRAINTS)]
    run(TOOLS / "uv", *install, *for_windows, *places, *requirements(), *TEST_TOOLS)


def link_checkout() -> None:
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    if run_python("-m", "pip", "install", "-q", *offline, "-e", windows_path(ROOT)):
        sys.exit("Could not install this checkout.")


def share_models() -> None:
    """Saves downloading Granite again, if llm-ls has it here."""
    theirs = PREFIX / "drive_c/users" / getpass.getuser() / "AppData/Local/llm-ls/Cache/models"
    theirs.mkdir(parents=True, exist_ok=True)
    for model in (CACHE / "llm-ls/models").glob("granite*.gguf"):
        if not (theirs / model.name).exists():
            (theirs / model.name).hardlink_to(model)


def set_up() -> None:
    HOME.mkdir(parents=True, exist_ok=True)
    install_debian_packages()
    llama = (llama_requirement(), CMAKE_OPTIONS)
    libraries = (llama, CONDA, requirements(), TEST_TOOLS, CONSTRAINTS.read_text())
    once(build_llama, *llama)
    once(install_python, CONDA)
    once(make_prefix)
    once(install_libraries, libraries)
    once(link_checkout, libraries, ROOT)
    share_models()


def run_python(*arguments: str, python: Path = VENV / "Scripts/python.exe") -> int:
    """Its streams are pipes, since Python cannot start under Wine if one of them is a Linux file."""
    environment = {**os.environ, **wine_variables()}
    # A timeout that suits Linux may be too long for a socket on Windows.
    for name in ("PYTHONDONTWRITEBYTECODE", "XDG_CACHE_HOME", "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        environment.pop(name, None)
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        ["wine", python, *arguments], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=environment, cwd=ROOT
    )
    assert process.stdin and process.stdout
    process.stdin.close()
    # Wine's services inherit the pipe, so its end may come long after the program's.
    copying = threading.Thread(target=copy_output, args=[process.stdout.fileno()], daemon=True)
    copying.start()
    status = process.wait()
    copying.join(1)
    return status


def copy_output(descriptor: int) -> None:
    while data := os.read(descriptor, 4096):
        os.write(sys.stdout.fileno(), data)


def main() -> int:
    job, *arguments = sys.argv[1:] or ["test"]
    if job not in ("test", "python", "setup"):
        print(__doc__, file=sys.stderr)
        return 2
    set_up()
    if job == "test":
        return run_python("-m", "pytest", "-p", "no:cacheprovider", "-ra", *(arguments or USUAL_TESTS))
    return run_python(*arguments) if job == "python" else 0


if __name__ == "__main__":
    sys.exit(main())
