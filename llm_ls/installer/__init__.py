"""Finds this machine's GPUs, and installs llm-ls with the llama.cpp that suits them. It needs no other package."""
