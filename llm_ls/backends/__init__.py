"""A request in, text out: the client of the model's process."""
