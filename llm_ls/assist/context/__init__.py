"""What the model sees besides the text around the cursor: imports, and snippets of other files."""
