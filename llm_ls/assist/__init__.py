"""What to ask the model and what to show: documents, the anchor, fitting and memory."""
