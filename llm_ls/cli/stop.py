import contextlib
from argparse import Namespace

import psutil

from llm_ls.backends.sockets import find_hosts
from llm_ls.core.settings import Layer

PATIENCE_SECONDS = 3


def run(_arguments: Namespace, _flags: Layer) -> int:
    left = hosts = list(find_hosts())
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for host in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                end(host)
        left = psutil.wait_procs(left, PATIENCE_SECONDS)[1]
    print(f"Unloaded {len(hosts)} model{'s' * (len(hosts) != 1)}.")
    return 0
