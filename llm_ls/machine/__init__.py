"""What this machine has, and whether llama.cpp suits it. The installer uses this, so it needs no other package."""
