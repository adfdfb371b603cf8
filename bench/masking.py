"""Measures how much of some repositories the scanner for credentials masks, and how fast it is."""

import argparse
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from llm_ls.credentials.masks import mask_credentials

MAX_BYTES = 200_000


def texts(repository: Path) -> Iterator[tuple[str, str]]:
    """The UTF-8 files of the newest commit, with their names."""
    git = ["git", "-C", str(repository)]
    for entry in subprocess.check_output([*git, "ls-tree", "-rlz", "HEAD"], text=True).split("\0")[:-1]:
        details, name = entry.split("\t", 1)
        _, kind, blob, size = details.split()
        if kind == "blob" and size.isdigit() and int(size) <= MAX_BYTES:
            try:
                yield name, subprocess.check_output([*git, "cat-file", "blob", blob]).decode()
            except UnicodeDecodeError:
                continue


def measure(repository: Path, shows_lines: bool) -> str:
    files = lines = characters = masked_files = masked_lines = 0
    seconds = 0.0
    for name, text in texts(repository):
        began = time.process_time()
        masked = mask_credentials(text)
        seconds += time.process_time() - began
        changed = [old for old, new in zip(text.split("\n"), masked.split("\n"), strict=True) if old != new]
        files += 1
        lines += text.count("\n")
        characters += len(text)
        masked_files += bool(changed)
        masked_lines += len(changed)
        if shows_lines:
            print(*(f"{name}: {line.strip()[:160]}\n" for line in changed), sep="", end="")
    return (
        f"{repository}: {masked_lines:,} of {lines:,} lines ({masked_lines / lines:.3%}), "
        f"{masked_files} of {files} files ({masked_files / files:.1%}), {seconds / characters * 1e7:.1f} ms for 10 kB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print each line that is masked")
    arguments = parser.parse_args()
    mask_credentials("")  # compiles the patterns
    for repository in arguments.repositories:
        print(measure(repository, arguments.show))


if __name__ == "__main__":
    main()
