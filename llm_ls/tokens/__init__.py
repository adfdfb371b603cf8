"""Pure logic on tokens: building prompts, and turning a model's tokens into text. It runs no model."""
