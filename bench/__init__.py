"""The demo, and the benchmarks against llama-server. See docs/performance.md."""
