"""Recognises the temporary files in which tools hand decrypted text to an editor.

Ordinary projects and scratch files also live in temporary folders, so these go by the names that the tools make up.
"""

import os
import re
from pathlib import PurePath

TEMPORARY_FOLDER = re.compile(
    r"(?:/private)?(?:/var|/usr)?/tmp|(?:/private)?/var/folders/[^/]+/[^/]+/T|/run/user/\d+|.*/AppData/Local/Temp", re.I
)
VARIABLES = ("TMPDIR", "TEMP", "TMP", "XDG_RUNTIME_DIR")
# These are sure signs wherever they are.
ANYWHERE = re.compile(
    r"""
    ^/(?:dev|run)/shm/ | ^/run/(?:secrets|agenix)  # memory, which tools choose so that the text never reaches a disk
    | /gopass-edit\d | /pass(?:age)?\.[A-Za-z0-9]{13}/ | /ansible-local-[^/]+/ | /kubectl[^/]*-edit-\w+\.\w+$
    """,
    re.VERBOSE,
)
# These are paths from the top of a temporary folder.
INSIDE = re.compile(
    r"""
    (?:sops)?\d{5,10}/[^/]+  # sops
    | [^/]*XX[A-Za-z0-9]{6}(?:\.[^/.]*)?  # sudoedit, where the C library replaces only six of its eight Xs
    | sudo(?:ers|edit)[^/]*/.+
    | [^/]+-edit-\w+\.(?:ya?ml|json)  # kubectl under another name, such as oc
    | (?:tmp[a-z0-9_]{8}|tmp\.[A-Za-z0-9]{6,10}|\.tmp[A-Za-z0-9]{6}|\d{5,10})(?:\.[^/.]+)?  # any script's
    | (?:\d{8}-\d+-\w+-|\d+\.)[^/]+\.ya?ml  # Rails' credentials
    | (?:bash-fc|zsh|crontab\.|lpass\.|eyaml_edit|chezmoi-encrypted)[\w.-]{6,}(?:/.+)?
    | [^/]+/rbw
    """,
    re.VERBOSE,
)
# Elsewhere all eight of sudoedit's characters are random. It prefers these folders, which people seldom work in.
SUDOEDIT = re.compile(r"(?:/private)?/(?:var|usr)/tmp/[^/]*(?![a-z]{8})[A-Za-z0-9]{8}(?:\.[^/.]*)?")


def is_temporary_folder(folder: str) -> bool:
    named = (os.environ[variable] for variable in VARIABLES if os.environ.get(variable))
    return bool(TEMPORARY_FOLDER.fullmatch(folder)) or any(PurePath(each) == PurePath(folder) for each in named)


def is_tools_file(path: str) -> bool:
    if ANYWHERE.search(path) or SUDOEDIT.fullmatch(path):
        return True
    slashes = (slash.start() for slash in re.finditer("/", path))
    return any(INSIDE.fullmatch(path, slash + 1) and is_temporary_folder(path[:slash]) for slash in slashes)
