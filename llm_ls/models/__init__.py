"""Presets, the model folder, downloads, and building the presets that come as checkpoints."""
