"""Real model servers, started on loopback."""

import os
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

from bench.waiting import wait_until
from tests.editors.conftest import require

KEY = "fake-key-123"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, url, **options):
    def is_up():
        with suppress(OSError), urllib.request.urlopen(url):
            return True

    require(command[0])
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            wait_until(is_up)
            yield
        finally:
            process.terminate()  # Ollama then ends the processes that run its models
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


@contextmanager
def running_llama_server(model):
    url = f"http://127.0.0.1:{(port := free_port())}"
    flags = f"--host 127.0.0.1 --port {port} --api-key {KEY} -c 4096 -np 1 -t 2 --metrics"
    with serving(["llama-server", "-m", model, *flags.split()], f"{url}/health"):
        yield url


@contextmanager
def running_llama_router(home, *flags):
    """A llama-server that is started with no model, and can load those in `home`."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    environment = os.environ | {"HOME": str(home), "LLAMA_CACHE": str(home / "cache")}
    fixed = f"--host 127.0.0.1 --port {port} --offline -c 512 -np 1 -t 1"
    with serving(["llama-server", "--models-dir", home, *fixed.split(), *flags], f"{url}/health", env=environment):
        yield url


@contextmanager
def running_ollama(home, name, model, template=""):
    """An Ollama that keeps its models in `home`, and has imported this GGUF file."""
    url = f"http://127.0.0.1:{free_port()}"
    environment = os.environ | {"HOME": str(home), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    environment["OLLAMA_MODELS"] = str(home / ".ollama/models")
    (recipe := home / "Modelfile").write_text(f"FROM {model}\n" + f'TEMPLATE """{template}"""\n' * bool(template))
    with serving(["ollama", "serve"], url, env=environment):
        subprocess.run(["ollama", "create", name, "-f", recipe], env=environment, check=True, capture_output=True)
        yield url
