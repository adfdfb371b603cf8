"""The value that says least, for a parameter of some type."""

import re

from llm_ls.syntax.languages import language_with_id

NUMBER = r"[iuf](?:\d+|size)|u?int\d*|float\d*|double|long|short|byte|number|size_t|unsigned.*"
ANY = ".*"
PLAIN = {"bool(?:ean)?": "false", NUMBER: "0", "[sS]tring": '""'}
SCRIPT = {r".*\|\s*null\b.*": "null", r".*\[\]|Array<.*": "[]", r"|any|unknown|.*\|\s*undefined": "undefined"} | PLAIN
# By the name of the language's query: patterns for a type as it is written, each with its value. The first wins.
VALUES = {
    "python": {"bool": "False", NUMBER: "0", "str": '""', r"list[^|]*": "[]", r"dict[^|]*": "{}", ANY: "None"},
    "javascript": SCRIPT,
    "typescript": SCRIPT,
    "tsx": SCRIPT,
    "go": {r"context\.Context": "context.TODO()", r"(?:\*|\[\]|map\[|func|chan|interface).*|any|error": "nil"} | PLAIN,
    "rust": {"String": "String::new()", r"&(?:'\w+ )?str": '""', "Option<.*": "None", "Vec<.*": "Vec::new()"} | PLAIN,
    "java": PLAIN | {ANY: "null"},
    "csharp": PLAIN | {ANY: "default"},
    "c": {r".*\*": "NULL", ANY: "0"},
    "cpp": PLAIN | {r".*\*": "nullptr", ANY: "{}"},
    "php": PLAIN | {"array": "[]", ANY: "null"},
    "ruby": {ANY: "nil"},
    "lua": {ANY: "nil"},
}
# Words that are values, or make one, with no definition.
LITERAL_WORD = re.compile(r"(?i:true|false|null)|None|Some|nullptr|nil|undefined|default|new|String|Vec|\d\w*")


def neutral_value(language_id: str, written_type: str) -> str | None:
    values = VALUES.get(language_with_id(language_id).query, {})
    return next((value for pattern, value in values.items() if re.fullmatch(pattern, written_type, re.DOTALL)), None)
