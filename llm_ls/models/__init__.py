"""Presets, the model folder, downloads, and building `tiny`."""
