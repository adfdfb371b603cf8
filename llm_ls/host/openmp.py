"""How llama.cpp's threads wait for one another.

They meet at a barrier after every operation, hundreds of times in a pass. By default, OpenMP spins there for
milliseconds. Beside a busy program, the spinning thread then keeps the core from the thread that it is waiting for.
"""

from collections.abc import MutableMapping

SHORT_SPIN = {
    "OMP_WAIT_POLICY": "passive",
    # In GCC's runtime this outranks the policy. A short spin spares an idle machine the cost of sleeping and waking.
    "GOMP_SPINCOUNT": "300",
    # In LLVM's and Intel's runtimes this outranks the policy, and ggml sets it to 200 ms unless it is already set.
    "KMP_BLOCKTIME": "0",
}


def limit_spinning(environment: MutableMapping[str, str]) -> None:
    """OpenMP reads these as it loads. The user's own values stay, and nothing is added that would outrank them."""
    if not environment.get("OMP_WAIT_POLICY"):
        for name, value in SHORT_SPIN.items():
            environment[name] = environment.get(name) or value
