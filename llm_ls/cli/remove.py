from argparse import Namespace

from llm_ls.core.settings import Layer
from llm_ls.models.catalogue import remove
from llm_ls.models.sources import size_text


def run(arguments: Namespace, _flags: Layer) -> int:
    print(f"Removed {arguments.name} ({size_text(remove(arguments.name))}).")
    return 0
