from argparse import Namespace

from llm_ls.core.config import read_config
from llm_ls.core.settings import Layer, combine
from llm_ls.machine.advice import gpu_room
from llm_ls.models.catalogue import entries
from llm_ls.models.sources import model_folder


def run(_arguments: Namespace, flags: Layer) -> int:
    listed, gpu_bytes = list(entries()), gpu_room(combine(read_config(), flags).gpu_layers)
    width = max(len(entry.name) for entry in listed)
    for entry in listed:
        print(f"{entry.name:{width}}  {entry.detail(gpu_bytes)}")
    print(f"\nDownloads are in {model_folder()}")
    return 0
