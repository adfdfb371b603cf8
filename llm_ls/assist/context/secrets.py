"""Files that no prompt may hold unasked."""

import contextlib
import os
import re
from pathlib import Path

from llm_ls.assist.document import Document

DATA = r"(?:\.(?:json|ya?ml|toml|ini|xml|csv|txt|conf|cfg|properties|enc))"
SECRET_PATH = re.compile(
    rf"""
    (?:^|/)(?:
        \.env(?:[._~\ -](?!(?:example|sample|template)$)[^/]*)? | \.envrc | \.dev\.vars
        | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials) | id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*
        | (?:[^/]*[._-])?(?:credentials?|secrets?|service[_-]account)(?:[._/-][^/]*)?{DATA}
        | \.?(?:credentials|secrets)
        | [^/]*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|tfvars|tfstate)(?:\.json|\.backup|~)?
        | \.(?:ssh|aws|gnupg|kube)/.* | \.docker/config\.json | gh/hosts\.yml | kubeconfig | \.my\.cnf
    )$
    """,
    re.VERBOSE | re.IGNORECASE,
)
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY")
# What file managers, browsers and editors add to the name of a copy.
COPY = re.compile(
    r"(?: (?:- )?copy| ?\((?:\w+ )?copy(?: \d+)?\)| ?\(\d+\)| \d+)(?=[ .]|$)|(?:\.(?:bak|old|orig)|~)$", re.I
)


def is_secret_path(path: str) -> bool:
    return bool(SECRET_PATH.search(path) or SECRET_PATH.search(COPY.sub("", path)))


def is_secret(document: Document) -> bool:
    """By its language, its name, or the name of the file that it links to."""
    names = [document.location or document.path or ""]
    with contextlib.suppress(ValueError):  # a NUL in the name
        names += [Path(os.path.realpath(document.file)).as_posix()] if document.file else []
    return document.language == "dotenv" or any(map(is_secret_path, names))
