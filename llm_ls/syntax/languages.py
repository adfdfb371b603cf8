"""The one table of what llm-ls knows about each language. A language that is not listed is code with // comments."""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Language(NamedTuple):
    ids: str  # as VS Code and Vim name it
    extensions: str = ""  # those that differ from the first id, for commands that have no editor to name the language
    comment: str = "//"
    # Pygments' name. Its lexers for markup and build files cannot start in the middle of a file, so we use none.
    lexer: str = ""
    block_keywords: Mapping[str, str] = {}  # the keywords that open a block, with those that close it
    # Prose gets a clause at a time from the notebook's model. In "writing", the plugins start with ghost text off.
    kind: Literal["code", "markup", "writing"] = "code"
    needs_tabs: bool = False

    @property
    def is_prose(self) -> bool:
        return self.kind != "code"


RUBY_OPENERS = ("def", "class", "module", "begin", "case", "do", "if", "unless", "while")
LANGUAGES = (
    Language("python", "py", "#", "python"),
    Language("javascript", "js", lexer="jsx"),
    Language("javascriptreact", "jsx", lexer="jsx"),
    Language("typescript", "ts", lexer="typescript"),
    Language("typescriptreact", "tsx", lexer="tsx"),
    Language("rust", "rs", lexer="rust"),
    Language("c", "h", lexer="c"),
    Language("cpp cuda cuda-cpp", lexer="cpp"),
    Language("csharp cs", lexer="csharp"),
    *(Language(name, lexer=name) for name in ("go", "java", "kotlin", "swift", "scala", "dart", "zig", "css")),
    Language("lua", "", "--", "lua", dict.fromkeys(("function", "then", "do"), "end")),
    Language("ruby", "rb", "#", "ruby", dict.fromkeys(RUBY_OPENERS, "end")),
    Language("sh bash zsh shellscript", "", "#", "bash", {"then": "fi", "do": "done", "case": "esac"}),
    Language("r", "", "#", "r"),
    Language("sql", "", "--", "sql"),
    Language("makefile make automake", "mk", "#", needs_tabs=True),
    Language("perl", "pl", "#"),
    Language("julia", "jl", "#"),
    Language("yaml", "yml", "#"),
    Language("powershell toml cmake dockerfile", "", "#"),
    Language("haskell elm ada", "hs", "--"),
    Language("matlab erlang prolog", "", "%"),
    Language("lisp scheme clojure racket", "", ";;"),
    Language("vim", "", '"'),
    Language("markdown", "md", "", kind="writing"),
    Language("plaintext text", "txt", "", kind="writing"),
    Language("gitcommit git-commit hgcommit svn jjdescription", "", "", kind="writing"),
    Language("quarto rmd asciidoc org rst restructuredtext tex plaintex latex typst mail", "", "", kind="markup"),
)
# A buffer with no language may well be code, but we cannot know its comments.
BY_ID = {"": Language("", comment="")} | {name: language for language in LANGUAGES for name in language.ids.split()}
ID_BY_EXTENSION = {name: language.ids.split()[0] for language in LANGUAGES for name in language.extensions.split()}


def language_with_id(language_id: str) -> Language:
    return BY_ID.get(language_id) or Language(language_id)


def is_prose(language_id: str) -> bool:
    return language_with_id(language_id).is_prose


def language_id_of(file: str) -> str:
    if file.rpartition("/")[2].lower() in ("makefile", "gnumakefile"):
        return "makefile"
    extension = file.rpartition(".")[2].lower() if "." in file else ""
    return ID_BY_EXTENSION.get(extension, extension)
