"""Ghost text from a local model. Every module here is private: see docs/protocol.md for what is offered."""

__version__ = "0.3.0"
