"""Prints what this build of llama.cpp can use, for machine.probes. It needs only llama-cpp-python."""

import json

import llama_cpp

from llm_ls.engine.native import SPARE_BYTES, find_backends, find_gpus

gpus = find_gpus(None)
room = max(0, sum(gpu.total_bytes for gpu in gpus) - SPARE_BYTES)
names = [gpu.name for gpu in gpus]
print(json.dumps({"version": llama_cpp.__version__, "backends": find_backends(), "gpus": names, "gpu_bytes": room}))
