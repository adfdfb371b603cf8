"""What a name says about the value that it is given."""

import enum
import functools
import re

# Every name that may hold a secret has one of these in it, in some case.
STEMS = ("pass", "pw", "psk", "secret", "token", "key", "auth", "cred", "salt", "cookie", "sig")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Words that may follow the one that says what the value is, as in DB_PASSWORD_PROD.
QUALIFIERS = frozenset(
    {"prod", "production", "dev", "development", "staging", "test", "live", "local", "default", "old", "new", "admin"}
    | {"value", "str", "string", "plain", "raw", "base", "b", "hex", "hash", "data", "confirmation", "db", "root"}
)
PASSWORD = re.compile(
    r"(?:passw(?:or)?d|passphrase|passcode|secret)s?$|(?:^| |admin|root|user|db)(?:pwd|pw|psk)$|(?:db|ssh|require)pass$"
)
ACCOUNT_PASS = re.compile(
    r"(?:^|(?:db|database|sql|pg|postgres|redis|mongo|smtp|mail|ftp|ssh|wi ?fi|wlan|admin|root|user|auth|proxy|mqtt"
    r"|rabbitmq|ldap|store|key|login|my|default|become) ?)pass$"
)
SECRET_KEY = re.compile(
    r"(?:api|secret|private|priv|access|auth|signing|encryption|master|license|account|app|client|shared|subscription"
    r"|service|hmac|jwt|aes|ssh|wi ?fi) ?keys?$|(?:api|auth|access|refresh|bearer|bot|secret|private|session) ?tokens?$"
)
MAYBE_SECRET = re.compile(r"(?:passw(?:or)?d|secret|token|key|credential)s?\b|\b(?:o?auth|creds|salt|cookie|sig)\b")
NO_SECRET = re.compile(
    r"\b(?:pub(?:lic)?|primary|foreign|cache|sort|hot|theme) ?key"
    r"|\b(?:id|name|file|path|dir|url|uri|type|regex|pattern|prompt|label|message|hashers)$"
)


class Holds(enum.Enum):
    NOTHING = enum.auto()
    MAYBE = enum.auto()  # a secret if the value looks random
    TOKEN = enum.auto()  # a secret unless the value is a short word or a phrase, as a parser's tokens are
    PASSWORD = enum.auto()  # a secret whatever the value
    AUTHORIZATION = enum.auto()  # a secret after the name of a scheme


@functools.lru_cache(1024)
def what_it_holds(name: str) -> Holds:
    words = [word.lower() for word in WORD.findall(name)]
    while len(words) > 1 and words[-1] in QUALIFIERS:
        words.pop()
    phrase = " ".join(words)
    if phrase.endswith("authorization"):
        return Holds.AUTHORIZATION
    if name in ("PWD", "PASS") or NO_SECRET.search(phrase):  # the shell's folder, and a test's verdict
        return Holds.TOKEN if name == "PASS" else Holds.NOTHING
    if PASSWORD.search(phrase) or ACCOUNT_PASS.search(phrase) or SECRET_KEY.search(phrase):
        return Holds.PASSWORD
    is_constant = name.isupper() and len(words) > 1
    if phrase.endswith(("token", "credential", "credentials")) or (is_constant and words[-1] == "pass"):
        return Holds.TOKEN
    if "password" in words or (is_constant and words[-1] == "key"):
        return Holds.TOKEN if is_constant else Holds.MAYBE
    return Holds.MAYBE if MAYBE_SECRET.search(phrase) else Holds.NOTHING
