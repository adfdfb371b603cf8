import asyncio
import os
from argparse import Namespace

from llm_ls.core.settings import Layer
from llm_ls.lsp.lifetime import serve_stdio


def run(_arguments: Namespace, flags: Layer) -> int:
    async def serve() -> None:
        # Unwinding would answer open requests to an editor that is gone.
        os._exit(await serve_stdio(flags))

    asyncio.run(serve())
    return 0
