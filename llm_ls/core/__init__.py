"""The types that all other packages share: settings, requests, results, errors, and our processes' messages."""
