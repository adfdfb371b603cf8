"""The fetching process, which keeps the hub's client and the weights of a build out of the host's memory.

It sends fractions done, then a message if it failed.
"""

import sys
import urllib.request

import httpx2
import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError

from llm_ls.core.errors import LlmLsError
from llm_ls.core.wire import claim_stdio, end_with_parent, frame
from llm_ls.models.convert import GRANITE_CHECKPOINT, build, write_granite
from llm_ls.models.hub import download_model
from llm_ls.models.sources import SIZES, built_path, hub_model, model_folder

PROXY_VARIABLES = "HTTPS_PROXY or ALL_PROXY"


def explain(error: Exception, is_preset: bool) -> str:
    if isinstance(error, HfHubHTTPError):
        answer = f"the hub answered {error.response.status_code} {error.response.reason_phrase}"
        if error.response.status_code in (401, 403, 404) and is_preset:
            return f"{answer}. Check any proxy and HF_ENDPOINT, or choose another model from `llm-ls models`"
        if error.response.status_code in (401, 403, 404):
            return f"{answer}. Check the name, and set HF_TOKEN if the model is private or gated"
        if error.response.status_code == 429:
            return f"{answer}. Set HF_TOKEN for a higher rate limit, or try again later with `llm-ls pull`"
        return f"{answer}. Try again later with `llm-ls pull`"
    # The message of a bad proxy address quotes it, with any password.
    if isinstance(error, httpx2.ProxyError | httpx2.InvalidURL) or "proxy URL" in str(error):
        return f"the proxy cannot be used. Check {PROXY_VARIABLES}, which take http, https and socks5 addresses"
    if isinstance(error, httpx2.HTTPError | ConnectionError):
        proxy = f" and the proxy in {PROXY_VARIABLES}" * bool(urllib.request.getproxies().keys() - {"no"})
        return f"{error}. Check the network{proxy}, then run `llm-ls pull`"
    return f"{error}. Check that {model_folder()} is writable and has room, then run `llm-ls pull`"


def main(name: str) -> None:
    parent, writer = claim_stdio()

    def send(message: float | str) -> None:
        writer.write(frame(message))
        writer.flush()

    end_with_parent(parent)
    huggingface_hub.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        if hub := hub_model(name):
            download_model(hub, send)
        else:
            build(GRANITE_CHECKPOINT, write_granite, built_path(name), send)
    except LlmLsError as error:
        send(str(error))
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        send(" ".join(f"Cannot download {name}: {explain(error, name in SIZES)}.".split()))


if __name__ == "__main__":
    main(sys.argv[1])
