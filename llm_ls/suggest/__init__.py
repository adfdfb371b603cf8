"""Ghost text: what to ask the model at a cursor, and what to show of its answer."""
