"""The bodies of private keys, also where the text holds only a part of one."""

import re
from collections.abc import Iterator

from llm_ls.credentials.values import is_placeholder

HEADER = re.compile(r"-----BEGIN[A-Z0-9 ]{0,40} PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d+")
# In a string, the key's line breaks are escapes.
LINE = re.compile(r"(?:\\[rn])*((?:[^\r\n\\]|\\(?![rn]))*)")
# Around the base64 there may be an indent, a comment's mark, and the quotes and operators that join strings.
BASE64_LINE = re.compile(r"""(?:[ \t#*>-]|//\ |\+?[ \t]{0,40}b?["'`])*+([A-Za-z0-9+/=]+)(?![\w+/=])[ \t"'`,;+.)\\]*""")
BASE64_RUN = re.compile(r"[A-Za-z0-9+/=]{24,}")
NOT_BODY = re.compile(r"\W*(?:(?:Proc-Type|DEK-Info|Version|Comment): .*|b[\"'])?")
# PEM wraps at 64 characters, OpenSSH at 70 and MIME at 76. A diff may add its sign.
WRAPPED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{60,78}(?![A-Za-z0-9+/])={0,2}")
LINE_START = re.compile(r"""(?:[\r\n]|\\n)[ \t#*>+/-]*b?["'`]?\Z""")
LINE_END = re.compile(r"""(?:\\[rn]){0,2}[ \t"'`,;+.)\\]{0,8}(?:\r\n?|\n|\Z)|(?=\\[rn])""")
CUT_LINE = re.compile(r"""(?!MASKED)([A-Za-z0-9+/]{1,60})[^A-Za-z0-9]{0,9}(?:n[^A-Za-z0-9]{0,9})?\s{0,60}["']?""")
MAX_INDENT = 60


def find(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    while header := HEADER.search(text, position):
        position = header.end()
        for start, end in body_after(text, position):
            position = end
            if not is_placeholder(text[start:end].lstrip("+")):
                yield start, end
    yield from without_header(text)


def body_after(text: str, start: int) -> Iterator[tuple[int, int]]:
    """The lines from here on that look like base64. Code that only mentions the header has none."""
    footer = text.find("-----", start)
    for line in LINE.finditer(text, start, len(text) if footer < 0 else footer):
        runs = [run.span() for run in BASE64_RUN.finditer(text, *line.span(1))]
        if NOT_BODY.fullmatch(line[1]):
            continue
        if whole := BASE64_LINE.fullmatch(text, *line.span(1)):
            yield whole.span(1)
        elif runs:
            # A key may also stand on one line, with spaces for its line breaks.
            is_flattened = len(runs) > 1 and line.end() == footer
            yield runs[0][0], footer if is_flattened else runs[-1][1]
        else:
            return


def without_header(text: str) -> Iterator[tuple[int, int]]:
    """Whole lines of wrapped base64, and the shorter line that ends them. A window may start inside a key."""
    for run in WRAPPED.finditer(text):
        before = text[max(0, run.start() - MAX_INDENT) : run.start()]
        is_after_escape = before.endswith("\\") and run[0].startswith("n")
        start = run.start() + 1 if is_after_escape else run.start()
        starts_line = is_after_escape or LINE_START.search(before if start > MAX_INDENT else f"\n{before}")
        line_end = LINE_END.match(text, run.end())
        if not (starts_line and line_end and is_mixed(run[0])):
            continue
        yield start, run.end()
        if cut_line := CUT_LINE.fullmatch(text, 0, start):
            yield cut_line.span(1)
        next_line = LINE.match(text, line_end.end(), line_end.end() + 2 * MAX_INDENT)
        last = next_line and BASE64_LINE.fullmatch(text, *next_line.span(1))
        if last and (last[1].endswith("=") or is_mixed(last[1])) and not is_placeholder(last[1]):
            yield last.span(1)


def is_mixed(run: str) -> bool:
    """Whether the run has both cases and few slashes, unlike a hexadecimal digest or a path."""
    return run != run.lower() and run != run.upper() and run.count("/") < 7 and not run.istitle()
