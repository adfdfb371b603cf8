"""Installs llm-ls into a private environment, from the checkout or the wheel that holds this file.

    python3 SOURCE/llm_ls/installer

Steps go to standard output, and the last line there is the outcome. Details go to standard error.
This file and pythons.py also run on Python 3.6, which only looks for a newer one.
"""

import signal
import subprocess
import sys
from pathlib import Path


def main() -> int:
    here = Path(__file__).resolve().parent
    sys.path[0] = str(here.parent.parent)
    from llm_ls.core.errors import LlmLsError
    from llm_ls.installer.pythons import find_python

    if sys.argv[1:]:
        print("Usage: python3 llm_ls/installer\nInstalls llm-ls into a private environment.", file=sys.stderr)
        return 2
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary folders are removed
    try:
        python = find_python()
        if python != sys.executable:
            return subprocess.call([python, "-X", "utf8", str(here)])
        from llm_ls.installer.steps import install

        install()
    except LlmLsError as error:
        print(error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
