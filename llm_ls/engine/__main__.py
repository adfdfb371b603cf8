"""Prints what this build of llama.cpp can use, for machine.probes. It needs only llama-cpp-python."""

import json

import llama_cpp

from llm_ls.engine.native import find_backends, find_gpus, room_on

gpus = find_gpus(None)
room = room_on(gpus)
names = [gpu.name for gpu in gpus]
print(json.dumps({"version": llama_cpp.__version__, "backends": find_backends(), "gpus": names, "gpu_bytes": room}))
