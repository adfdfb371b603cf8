"""The `llm-ls` command and its subcommands."""
