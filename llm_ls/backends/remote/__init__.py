"""A model on another program's server, such as Ollama or llama-server."""
