from argparse import Namespace

from llm_ls.core.settings import Layer
from llm_ls.installer.advice import own_abilities
from llm_ls.models.catalogue import entries
from llm_ls.models.sources import model_folder


def run(_arguments: Namespace, _flags: Layer) -> int:
    listed, gpu_bytes = list(entries()), own_abilities().gpu_bytes
    width = max(len(entry.name) for entry in listed)
    for entry in listed:
        print(f"{entry.name:{width}}  {entry.detail(gpu_bytes)}")
    print(f"\nDownloads are in {model_folder()}")
    return 0
