"""The four-bit copies of the code presets. A CPU runs them faster, and a smaller GPU can hold them.

The maker's file stays as it is, and serves whenever the copy cannot be made.
"""

import contextlib
import shutil
import subprocess
from pathlib import Path

from llm_ls.core.files import replace_file
from llm_ls.core.wire import module_command
from llm_ls.models.obtain import LocalModel, OnProgress
from llm_ls.models.sizing import GPU_SHARE
from llm_ls.models.sources import CODE_PRESETS, four_bit_path

# A copy takes about this share of the eight-bit file's bytes.
SIZE_SHARE = 0.56
# A file that is smaller than this runs fast enough as it is.
MIN_BYTES = 10**8
REPORT_SECONDS = 0.5


def file_for_device(model: LocalModel, gpu_bytes: int, report: OnProgress) -> Path:
    """The model's own file, or a copy that is made if need be. `gpu_bytes` is the room for weights, or 0."""
    if model.name not in CODE_PRESETS:
        return model.path
    with contextlib.suppress(OSError):
        if model.path.stat().st_size > max(MIN_BYTES, gpu_bytes * GPU_SHARE):
            copy = four_bit_path(model.name)
            if not copy.is_file():
                make_copy(model, copy, report)
            if copy.is_file():
                return copy
    return model.path


def make_copy(model: LocalModel, copy: Path, report: OnProgress) -> None:
    from filelock import FileLock  # slow to import

    copy.parent.mkdir(parents=True, exist_ok=True)
    size = model.path.stat().st_size * SIZE_SHARE
    partial = copy.with_suffix(".partial")
    with FileLock(copy.with_suffix(".lock")):
        partial.unlink(missing_ok=True)
        if copy.is_file() or shutil.disk_usage(copy.parent).free < 2 * size:
            return
        command = [*module_command("llm_ls.engine.quantise"), str(model.path), str(partial)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
            while child.returncode is None:
                report(model.name, fraction_done(partial, size))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(REPORT_SECONDS)
        if child.returncode:
            partial.unlink(missing_ok=True)
        else:
            replace_file(partial, copy)


def fraction_done(partial: Path, size: float) -> float:
    """The file begins to grow once the weights' importance has been measured."""
    written = partial.stat().st_size if partial.exists() else 0
    return max(0.01, min(1, written / size))
