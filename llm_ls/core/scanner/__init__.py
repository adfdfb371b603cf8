"""The rules behind `credentials.py`. Each module's `find` yields the offsets of secret values."""
