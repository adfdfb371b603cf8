"""The only importer of llama_cpp: the model, its cache, sampling and the one decode loop."""
