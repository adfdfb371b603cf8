"""Finds and masks credentials. `masks.py` is the way in, and the other modules hold its rules."""
