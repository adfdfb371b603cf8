"""Every fact about a language: its row in the table, its lexer and its grammar."""
