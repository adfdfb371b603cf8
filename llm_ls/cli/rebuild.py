from argparse import Namespace

from llm_ls.cli import stop
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import Layer
from llm_ls.installer.steps import rebuild


def run(arguments: Namespace, flags: Layer) -> int:
    try:
        rebuild(unload=lambda: stop.run(arguments, flags))  # a host that stayed would keep the old build
    except OSError as error:
        raise LlmLsError(f"Cannot replace llama.cpp: {error}.") from None
    return 0
