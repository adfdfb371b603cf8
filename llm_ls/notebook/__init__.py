"""Notebook mode: the runs that the model writes into a document, their takes, and the marks that colour them."""
