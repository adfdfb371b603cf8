"""Settings, requests, events and errors, and their framing on the wire."""
