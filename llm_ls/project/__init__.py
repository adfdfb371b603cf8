"""The user's project: open documents, their edit history, and the gate for what a model may see of it."""
