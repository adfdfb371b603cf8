"""Recognises files that hold secrets, which no prompt may include unless the user asks by hand."""

import functools
import os
import re
from pathlib import Path

from llm_ls.project.document import Document
from llm_ls.project.temporary import is_tools_file
from llm_ls.syntax.languages import language_with_id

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
        | \.?(?:[^/]*[._-])?(?:api[_-]?keys?|passwords?|vault[_-]?pass(?:word)?)(?:\.txt)?
        | \.(?:[^/]*[_-])?token | huggingface/(?:token|stored_tokens) | \.(?:authinfo|s3cfg|boto) | rclone\.conf
        | \.password-store/.* | sops/age/.* | etc/g?shadow-? | etc/wireguard/.*
        | [^/]*\.(?:age|asc|pgp|vault) | [^/]*\.(?:dec|decrypted|sops){DATA}? | \.decrypted~[^/]* | vault\.ya?ml
        | \.[^/]*history | \.(?:histfile|lesshst|viminfo) | (?:fish|bash|zsh)_history
        | (?:bash|zsh|nushell)/history(?:\.txt)? | \w+Host_history\.txt
    )$
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Code with such a name may hold values, or only handle them. So it is no context, but gets suggestions of its own.
SECRET_MODULE = re.compile(
    r"""
    (?:^|/)(?:
        (?:[^/]*[._-])?(?:secrets?|credentials?|creds|passwords?|api[_-]?keys?)(?:[._-](?:local|dev|prod\w*|config))?
        | secrets/[^/]+ | (?:local|secret|private)[._-](?:settings|config) | (?:settings|config)[._-](?:local|private)
        | wp-config
    )\.\w+$
    """,
    re.VERBOSE | re.IGNORECASE,
)
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY")
# What file managers, browsers and editors add to the name of a copy.
COPY = re.compile(
    r"(?: (?:- )?copy| ?\((?:\w+ )?copy(?: \d+)?\)| ?\(\d+\)| \d+)(?=[ .]|$)|(?:\.(?:bak|old|orig)|~)$", re.I
)


def names_of(file: Path) -> tuple[Path, ...]:
    """The file's own path and, if it is a link, its target's. A rule that names either applies."""
    try:
        return tuple(dict.fromkeys((file, Path(os.path.realpath(file)))))
    except ValueError:  # a NUL in the name
        return (file,)


@functools.lru_cache(64)  # each key asks several times
def is_secret_path(path: str) -> bool:
    return bool(SECRET_PATH.search(path) or SECRET_PATH.search(COPY.sub("", path))) or is_tools_file(path)


def is_secret_module(path: str) -> bool:
    return bool(SECRET_MODULE.search(COPY.sub("", path)))


def is_secret(document: Document) -> bool:
    """Whether the document holds secrets, by its language, its name, or the name of the file that it links to."""
    on_disk = names_of(document.file) if document.file else ()
    names = [document.location or document.path or "", *(name.as_posix() for name in on_disk)]
    return language_with_id(document.language).holds_secrets or any(map(is_secret_path, names))
