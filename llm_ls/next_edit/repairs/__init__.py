"""Repairs of what the user has just written: missing imports and slips."""
