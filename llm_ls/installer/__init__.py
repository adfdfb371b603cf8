"""Installs llm-ls with the llama.cpp that suits this machine. It needs no other package."""
