"""Files that no prompt may hold unasked."""

import re

from llm_ls.assist.document import Document

DATA = r"(?:\.(?:json|ya?ml|toml|ini|xml|csv|txt|conf|cfg|properties|enc))"
SECRET_PATH = re.compile(
    rf"""
    (?:^|/)(?:
        \.env(?:[._~-](?!(?:example|sample|template)$)[^/]*)? | \.envrc | \.dev\.vars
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


def is_secret(document: Document) -> bool:
    return document.language == "dotenv" or bool(SECRET_PATH.search(document.location or document.path or ""))
