"""Rewriting by instruction: what a chat model is asked, and what of its answer may replace the selection."""
