"""Pure token logic: FIM families, the prompt window, healing and how output ends."""
