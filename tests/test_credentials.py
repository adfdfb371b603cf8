"""The scanner for credentials. Tokens are put together here, so that no scanner finds one in this file."""

import base64
import hashlib
import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from llm_ls.credentials.masks import find_credentials, mask_credentials


def random_text(length, salt=""):
    digest = base64.b64encode(hashlib.shake_128(salt.encode()).digest(2 * length)).decode()
    return re.sub(r"\W", "", digest)[:length]


RANDOM = random_text(40)
KEY_LINES = [random_text(64, str(line)) for line in range(3)] + [random_text(18) + "=="]
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
PRIVATE_KEY = "\n".join([BEGIN, *KEY_LINES, END])

# @@ stands for the value.
PASSWORD_PLACES = [
    'WIFI_PASSWORD = "@@"',
    "db_passwd='@@'",
    'self.password = b"@@"',
    'password: str = "@@"',
    'password: SecretStr = SecretStr("@@")',
    'const PASSWORD: &str = "@@";',
    'var dbPassword string = "@@"',
    'secret := []byte("@@")',
    'char pass[] = "@@";',
    '#define WIFI_PASS "@@"',
    "const apiKey = `@@`;",
    'password <- "@@"',
    "'password' => '@@',",
    'if password == "@@":',
    'connect(host="db", password="@@")',
    'API_KEY = (\n    "@@"\n)',
    'const clientSecret =\n  "@@";',
    'API_KEYS = ["@@", "@@"]',
    'SECRET = """@@"""',
    'SECRET = """\n@@\n"""',
    'os.environ["API_KEY"] = "@@"',
    'os.getenv("DB_PASSWORD", "@@")',
    "define('DB_PASSWORD', '@@');",
    'process.env.JWT_SECRET || "@@"',
    'user.setPassword("@@");',
    'requests.get(url, auth=("ann", "@@"))',
    'smtp.login(user, "@@")',
    'DB_PASSWORD_PROD = "@@"',
    '{"name": "x", "apiKey": "@@", "port": 1}',
    '{"apiKey":"@@"}',
    '"source": ["password = \\"@@\\"\\n"]',
    "db:\n  password: @@\n  port: 1",
    "password: @@ # the old one",
    "password: |\n  @@\nport: 1",
    "- name: DB_PASSWORD\n  value: @@",
    "  - POSTGRES_PASSWORD=@@",
    "[db]\r\npassword = @@\r\n",
    "spring.datasource.password=@@",
    "aws_secret_access_key = @@",
    "export GITHUB_TOKEN=@@",
    "PGPASSWORD=@@ psql",
    "ENV DB_PASSWORD @@",
    "${DB_PASSWORD:-@@}",
    "tool --password @@ --verbose",
    "tool --api-key=@@",
    "mysql -u root -p@@ shop",
    "curl -u ann:@@ localhost",
    "CREATE USER ann WITH PASSWORD '@@';",
    "CREATE USER ann IDENTIFIED BY '@@';",
    "<password>@@</password>",
    '<add key="Password" value="@@" />',
    'url = "postgres://ann:@@@db:5432/shop"',
    "redis://:@@@cache",
    'sql.Open("mysql", "ann:@@@tcp(db)/shop")',
    '"Server=db;User Id=ann;Password=@@;Encrypt=true"',
    '"host=db password=@@ user=ann"',
    "localhost/?api_key=@@&page=1",
    "Authorization: Bearer @@",
    'curl -H "Authorization: Basic @@" localhost',
    'curl -H "X-Api-Key: @@" localhost',
    '{"Authorization": "Bearer @@"}',
    '+API_KEY = "@@"',
    "-  password: @@",
    '# - API_KEY = "@@"',
    'API_KEY = "@@',
    'url = "postgres://ann:@@',
    "print(\"it's\", password='@@')",
    'connect(host="' + "x" * 90 + '", password="@@")',
    'token = "@@"',
    "\ufeffpassword: @@",
    'user, password = "ann", "@@"',
    'credentials = ("ann", "@@")',
    'password   : str = "@@"',
    'apiKey: process.env.KEY ?? "@@"',
    'std::string password("@@");',
    'const char password[] PROGMEM = "@@";',
    'public string Password { get; set; } = "@@";',
    '(setq my-password "@@")',
    'storePassword "@@"',
    'run(["tool", "--password", "@@"])',
    'config.set("db", "password", "@@")',
    'DriverManager.getConnection(url, "root", "@@");',
    'new mysqli("localhost", "root", "@@", "shop");',
    "<key>API_KEY</key>\n<string>@@</string>",
    '<string name="api_key">@@</string>',
    "<password><![CDATA[@@]]></password>",
    'password = "@@"\nconnect("ann", "@@")',
    'İİİ = 1; password = "@@"',
]


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_a_value_is_masked_and_nothing_else(place):
    for value in ("hunter2", "swordfish", RANDOM):
        assert mask_credentials(place.replace("@@", value)) == place.replace("@@", "MASKED")


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_a_mask_is_no_credential(place):
    for mask in ("MASKED", "MASKED_12"):
        assert find_credentials(place.replace("@@", mask)) == []


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ('password = "@@"', "correct horse battery staple"),
        ('password = "@@"', 'it\\"s $ecret!'),
        ("password: @@", "correct horse battery staple"),
        ("password: @@", "p@ss(w0rd!"),
        ("password: @@", "123456"),
        ("password: @@", "correct.horse"),
        ("password = @@", "my_secret_password"),
        ("amqp://ann:@@@queue/", "p@ss/w0rd"),
        ("api_keys:\n  - @@\nport: 1", "hunter2"),
        ("- **Password:** @@", "hunter2"),
        ("The password is @@ for now.", "hunter2"),
        ('STRIPE_KEY = "@@"', "plain-and-simple"),
        ('key = "@@"', RANDOM),
        ('"auth": "@@"', RANDOM),
        ("https://hooks.slack.com/" + "services/@@", f"T01/B02/{RANDOM}"),
    ],
)
def test_other_values(place, value):
    assert mask_credentials(place.replace("@@", value)) == place.replace("@@", "MASKED")


@pytest.mark.parametrize(
    "prefix",
    ["ghp_", "github_pat_", "glpat-", "sk-", "sk-ant-api03-", "sk_live_", "xoxb-", "AIza", "hf_", "npm_", "SG."],
)
def test_a_vendors_token_needs_no_name(prefix):
    assert mask_credentials(f'use("{prefix}{RANDOM}")  # {prefix}{RANDOM}.') == 'use("MASKED")  # MASKED.'


def test_tokens_of_other_shapes():
    for token in ("AKIA" + RANDOM[:16].upper(), f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", "ghp_" + RANDOM[:8]):
        assert mask_credentials(f"x = {token}\n") == "x = MASKED\n"


@pytest.mark.parametrize("line", ["{}\n", "{}\r\n", "    {}\n", "-{}\n", "# {}\n", '  "{}\\n" +\n', "{}\\n"])
def test_a_private_key_is_masked_wherever_the_text_starts(line):
    lines = PRIVATE_KEY.split("\n")
    for first in range(len(KEY_LINES)):
        text = "".join(map(line.format, lines[first:]))
        assert [text[start:end] for start, end in find_credentials(text)] == KEY_LINES[max(0, first - 1) :]


def test_a_text_may_start_and_end_inside_a_keys_lines():
    assert mask_credentials("\n".join(KEY_LINES)[40:-50]) == "MASKED\nMASKED\nMASKED"


@pytest.mark.parametrize(
    "code",
    [
        "password = getpass()",
        'password = os.environ["DB_PASSWORD"]',
        'password = input("Password: ")',
        "self.password = password",
        'def log_in(password):\n    """Logs in."""',
        'print("password: " + password)',
        "pw := writer",
        "password = args.password",
        "    password = new_password",
        "connect(user=user, password=secret)",
        "connect(\n    password=secret,\n)",
        "    password: str",
        "    password: str | None = None",
        "  apiKey?: string;",
        'password = ""',
        'password = "${DB_PASSWORD}"',
        "password: ${{ secrets.DB }}",
        "export TOKEN=$(cat file)",
        'fields = ["password", "email"]',
        'type={hidden ? "password" : "text"}',
        'password_field = "login"',
        'token = "("',
        'token = "keyword"',
        'eos_token = "<|endoftext|>"',
        "  password: req.body.password",
        'errors.password = "Password is required"',
        'PASSWORD_REGEX = r"^.{8,}$"',
        '<a href="/reset-password">Reset it</a>',
        "if not password:\n    tries+=1",
        "max_tokens = 100000",
        'key = "user_name"',
        'headers = {"Authorization": f"Bearer {token}"}',
        'url = "http://localhost:8080/a@b"',
        'url = f"postgres://{user}:{password}@{host}"',
        "# The password is checked below.",
        "hf_hub_download_with_progress(name)",
        f'HEADER = "{BEGIN}"\nsize = 1',
        hashlib.sha256().hexdigest(),
    ],
)
def test_ordinary_code_stays(code):
    assert mask_credentials(code) == code


@pytest.mark.parametrize(
    "line",
    ["password = get_", "    secret = value", "  token: CancellationToken", "    api_key: Optional[str] = None"],
)
def test_a_word_without_quotes_is_a_value_only_outside_a_programs_statements(line):
    assert mask_credentials(line, "python") == line
    assert "MASKED" in mask_credentials(line, "yaml")
    assert "MASKED" in mask_credentials(f'CONFIG = """\n{line}\n"""', "python")


def test_an_expression_that_is_taken_for_a_value_is_not_masked_elsewhere():
    assert mask_credentials("password = User.new\nuser = User.new").endswith("user = User.new")


def test_a_password_that_a_program_should_have_quoted():
    assert mask_credentials("password = hunter2\n# password: swordfish", "python").count("MASKED") == 2


PIECES = [*"\"'`\\=:;,@ \t\r\n({[|#-İ", "password", "key", "token", "://", "ghp_", "x1", '"""', BEGIN, END, *KEY_LINES]
texts = st.lists(st.sampled_from(PIECES + PASSWORD_PLACES), max_size=12).map("".join)


@seed(1)
@settings(max_examples=400, deadline=None, database=None)
@given(texts)
def test_spans_are_sorted_and_disjoint_and_hold_no_line_break(text):
    spans = find_credentials(text)
    offsets = [offset for span in spans for offset in span]
    assert offsets == sorted(set(offsets))
    assert all(end <= len(text) and not re.search(r"[\r\n]", text[start:end]) for start, end in spans)


@seed(2)
@settings(max_examples=200, deadline=None, database=None)
@given(texts, st.text("abcXYZ019!?*+/", max_size=400), texts)
def test_no_text_on_other_lines_hides_a_password(above, tail, below):
    text = f'{above}\nWIFI_PASSWORD = "hunter2{tail}"\n{below}'
    assert "hunter2" not in mask_credentials(text)


HOSTILE = [
    "a",
    "key",
    "token=",
    'key:"',
    "password ",
    "://a:",
    "sk-",
    "eyJ-",
    "curl ",
    ' "',
    " ",
    "\\n",
    "key: |\n ",
    BEGIN,
]


@pytest.mark.parametrize("piece", HOSTILE)
def test_a_credential_is_found_after_a_hostile_line(piece):
    """A pattern that took quadratic time would need minutes here."""
    line = piece * (100_000 // len(piece))
    assert mask_credentials(f'{BEGIN}{line}a b!\npassword = "hunter2"').endswith('\npassword = "MASKED"')
