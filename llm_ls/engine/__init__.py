"""Runs a model on llama.cpp. This is the only package that imports llama_cpp."""

import os
import sys

from llm_ls.machine.cuda import load_packaged_libraries
from llm_ls.machine.dlls import drop_missing_toolkits, ignore_working_folder

if sys.platform == "win32":
    ignore_working_folder()
    drop_missing_toolkits(os.environ)
load_packaged_libraries()
try:
    import llama_cpp  # noqa: F401
except (ImportError, OSError, RuntimeError) as error:  # as when a GPU's libraries have gone
    from llm_ls.core.errors import LlmLsError
    from llm_ls.machine.advice import broken_build

    raise LlmLsError(broken_build(error)) from None
