"""The only importer of pygls and lsprotocol: converts, dispatches and reports."""
