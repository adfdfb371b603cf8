"""What to ask the model, and what to show of its answer. It knows nothing of LSP or of tokens."""
