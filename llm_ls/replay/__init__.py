"""Retypes real code against a completer, for `llm-ls bench` and the benchmarks."""
