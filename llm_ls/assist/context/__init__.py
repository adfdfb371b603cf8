"""What the model sees beside the text around the cursor: imports, other files, and a notebook's other cells."""
