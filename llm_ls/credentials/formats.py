"""Credentials that their own shape gives away, or their place in a URL, a header or a command.

The vendors' prefixes and alphabets are those that gitleaks lists. The lengths here are lower than the real ones, so
that a token which is cut short or half typed is still found.
"""

import re
from collections.abc import Iterator

from llm_ls.credentials.values import is_placeholder, looks_random

# No name or word starts like these, so a few characters after one are enough.
SURE_PREFIXES = (
    r"gh[pousr]_ github_pat_ gl(?:pat|dt|rt|ptt|ft|cbt|imt|oas|soat|ffct|agent)- GR1348941 xox[abeoprs][-.] xapp-\d- "
    r"sk-(?:ant|proj|svcacct|admin|or-v1)- [sr]k_(?:live|test|prod)_ whsec_ AIza GOCSPX- ya29\. AGE-SECRET-KEY-1 "
    r"pypi-AgE do[opr]_v1_ shp(?:at|ca|pa|ss)_ sq0(?:atp|csp)- lin_api_ pscale_(?:tkn|oauth|pw)_ sntry[su]_ xkeysib- "
    r"PMAK- HRKU- dckr_pat_ ops_eyJ eyJrIjoi dt0c01\. dp\.pt\. fio-u- CLOJARS_ FLWSECK[_-] s-s4t2 sm_[aps]at_ "
    r"(?:duffel|shippo)_(?:live|test)_ bedrock-api-key- sha256~ hv[sb]\."
)
# These also start ordinary names, so what follows must look random.
LIKELY_PREFIXES = (
    r"sk- hf_ api_org_ npm_ gsk_ xai- r8_ pplx- ntn_ secret_ pul- pnu_ rdme_ rubygems_ glc_ glsa_ sgp_ sbp_ fo1_ "
    r"fm[12][ar]?_ p8e- ico- tk-us- tskey- key- SG\. [ps]at\. dapi LTAI AKCp cmVmd ABSK EZ[AT]K EAA[ACM] ATATT API- A3-"
)
TOKEN_TAIL = r"[\w-]{%d}(?:[\w+/=-]|\.(?=[\w-]{6}))*"
TOKEN = re.compile(
    rf"""
    (?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?=[\w.-]{{6}})(?:
        (?P<sure>
            (?:{"|".join(SURE_PREFIXES.split())}){TOKEN_TAIL % 6}
            | (?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{{12,}}  # AWS
            | eyJ[\w-]{{10,}}(?:\.[\w-]+){{0,4}}=*  # a JSON Web Token
            | SK[0-9a-f]{{32}}  # Twilio
            | \d{{8,10}}:AA[\w-]{{20,}}  # Telegram
            | [\w~.]{{3}}\dQ~[\w~.-]{{20,}}  # Microsoft Entra
            | [A-Za-z0-9]{{14}}\.atlasv1\.[\w=-]+  # Terraform
        )
        | (?:{"|".join(LIKELY_PREFIXES.split())})(?P<random>{TOKEN_TAIL % 16})
    )
    """,
    re.VERBOSE | re.ASCII,
)
WORD = r"""(?:"(?P<double>[^"\r\n]+)|'(?P<single>[^'\r\n]+)|(?P<bare>[^\s"'`;|&-][^\s"'`]*))"""
# Each pattern starts with a literal, which makes its search fast. The last group that it matches is the secret.
PLACES = [
    re.compile(pattern)
    for pattern in (
        r"""://[^\s:/"'`\[]{0,100}:(?!\d{1,5}[/?#])(?P<password>[^\s"'`@]{1,200}(?:@[^\s"'`@,]{1,40}){0,3})@""",
        # Until the @ is typed, a password can only be told from a port by its letters.
        r"""://[\w.-]{0,100}:(?![\d{$%<\[*]|port\b|PORT\b)(?P<password>[^\s"'`@/\\]{4,200})["'`)]{0,3}(?![^\r\n])""",
        r"://(?P<token>[A-Za-z0-9_-]{24,200})@",
        r""":(?<=\w:)(?P<password>[^\s"'`:]{1,100})@(?:tcp|unix)\(""",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<token>[A-Za-z0-9+/]{12,})",
        r"discord(?:app)?\.com/api/webhooks/\d+/(?P<token>[\w-]{12,})",
        r"\.webhook\.office\.com/webhookb2/(?P<token>[\w@/-]{12,})",
        r"Bearer (?=[a-zA-Z]{0,19}[\d_]|[a-zA-Z]{20})(?P<token>[\w.~+/=-]{8,})",
        r"""curl\b[^\r\n]{0,300}? (?:-u|--user)[ =]?["']?[^\s:"']{0,100}:(?P<password>[^\s"']+)""",
        rf"mysql(?:dump|admin)? (?:[^\r\n]{{0,200}}? )?-p{WORD}",
        rf"sshpass -p ?{WORD}",
        rf"docker login (?:[^\r\n]{{0,200}}? )?-p {WORD}",
        rf"redis-cli (?:[^\r\n]{{0,200}}? )?-a {WORD}",
        r"IDENTIFIED (?:WITH \w+ )?BY '(?P<password>[^'\r\n]+)",
        r"identified (?:with \w+ )?by '(?P<password>[^'\r\n]+)",
        # A user's name and then the password, as in auth=("ann", "…"), login("ann", "…") and WiFi.begin(ssid, "…").
        *(
            rf"""{call}\((?:"[^"\r\n]{{0,100}}"|'[^'\r\n]{{0,100}}'|[\w.]{{1,60}}), ?(?=["']){WORD}"""
            for call in ("auth ?= ?", "Auth", "login", "Credentials?", "cred(?:ential)?s ?= ?", r"WiFi\.begin")
        ),
        # A database's address, a user's name and then the password.
        *(
            rf"""{call}\((?:(?:"[^"\r\n]{{0,200}}"|'[^'\r\n]{{0,200}}'|[\w.$]{{1,60}}), ?){{2}}(?=["']){WORD}"""
            for call in ("getConnection", "mysqli?(?:_connect)?", "new PDO")
        ),
        r"\$(?:2[aby]|argon2i?d?|apr1|[156y])\$(?P<hash>[\w./$=,+]{20,})",
    )
]


def find(text: str) -> Iterator[tuple[int, int]]:
    for token in TOKEN.finditer(text):
        if token["sure"] or looks_random(token["random"]):
            yield token.span()
    for pattern in PLACES:
        for match in pattern.finditer(text):
            if match.lastgroup and not is_placeholder(match[match.lastgroup]):
                yield match.span(match.lastgroup)
