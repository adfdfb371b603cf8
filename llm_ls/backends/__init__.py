"""Takes a request to a model, on this machine or on a server, and brings back its result."""
