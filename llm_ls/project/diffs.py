"""Masks the credentials in a diff of one file."""

import re

from llm_ls.credentials.masks import mask_credentials

# Git quotes an earlier line after a hunk's numbers, and cuts it short.
HUNK_HEADING = re.compile(r"(@@ [^@]* @@ )(.*)")
# No prompt has room for more of a diff than this.
MAX_DIFF_LINES = 2000


def mask_diff(diff: str, whole: str) -> str:
    """`whole` is the same diff with the whole file as its context, so that each side can be read as a file."""
    masks = masked_lines(whole, "-") | masked_lines(whole, "+")
    lines = []
    for line in diff.split("\n")[:MAX_DIFF_LINES]:
        if heading := HUNK_HEADING.fullmatch(line):
            quotes_secret = any(secret.startswith(heading[2]) for secret in masks)
            lines.append(heading[1].rstrip() if quotes_secret else line)
        else:
            lines.append(line[:1] + masks.get(line[1:], line[1:]))
    return "\n".join(lines)


def masked_lines(whole: str, sign: str) -> dict[str, str]:
    """The lines with credentials on one side of the diff, each with its masked form."""
    lines = [line[1:] for line in whole.split("\n") if line.startswith((" ", sign))]
    masked = mask_credentials("\n".join(lines)).split("\n")
    return {line: mask for line, mask in zip(lines, masked, strict=True) if line != mask}
