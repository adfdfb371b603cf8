"""Next edits: the change that the user has just made, offered at the next place where it applies."""
