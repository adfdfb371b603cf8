"""The one table of what llm-ls knows about each language. A language that is not listed is code with // comments."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

# Many languages that we do not list have borrowed these from Python.
INDENTED_BRANCHES = {
    "elif": ("if", "elif"),
    "else": ("if", "elif", "for", "while", "except"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else"),
}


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
    # Where only the indent ends a block: the keyword of each branch, with those of the blocks that it may follow.
    branches: Mapping[str, tuple[str, ...]] = INDENTED_BRANCHES
    grammar: str = ""  # tree-sitter's package, and after a colon its function if that is not `language`
    query: str = ""  # the name of its file in queries/
    family: str = ""  # the files of one family use each other's names
    modules: Literal["path", "dotted", "required"] = "path"  # an import names "./a/b", a.b or "a.b"
    module_system: str = ""  # the file in modules/ that reads its imports exactly
    keyword_argument: str = ""  # how a call passes an argument by name
    has_implicit_self: bool = False  # a method may name its object's members with nothing before them
    has_implicit_interfaces: bool = False  # any type that has an interface's methods implements it
    has_zero_values: bool = False  # a literal may leave any field out
    has_prototypes: bool = False  # a name that two files declare is one thing
    has_bare_text: bool = False  # although it has a lexer, a word with no quotes may be text and not a name
    holds_secrets: bool = False
    # A parser of Python's library that is stricter than the grammar, or stands in for one, as "module:function".
    strict_parser: str = ""
    # For a text that lacks this mark, such as a part of a file, the grammar to use in its place.
    grammar_without: tuple[str, str] | None = None

    @property
    def is_prose(self) -> bool:
        return self.kind != "code"


RUBY_OPENERS = ("def", "class", "module", "begin", "case", "do", "if", "unless", "while")
LANGUAGES = (
    Language("python", "py pyi ipynb", "#", "python", grammar="tree_sitter_python", query="python",
             modules="dotted", module_system="python", keyword_argument="{key}={name}", strict_parser="ast:parse"),
    Language("javascript", "js mjs cjs", lexer="jsx", grammar="tree_sitter_javascript", query="javascript",
             family="javascript", module_system="ecmascript"),
    Language("javascriptreact", "jsx", lexer="jsx", grammar="tree_sitter_javascript", query="javascript",
             family="javascript", module_system="ecmascript"),
    Language("typescript", "ts mts cts", lexer="typescript", grammar="tree_sitter_typescript:language_typescript",
             query="typescript", family="javascript", module_system="ecmascript"),
    Language("typescriptreact", "tsx", lexer="tsx", grammar="tree_sitter_typescript:language_tsx", query="tsx",
             family="javascript", module_system="ecmascript"),
    Language("go", lexer="go", grammar="tree_sitter_go", query="go", module_system="go",
             has_implicit_interfaces=True, has_zero_values=True),
    Language("rust", "rs", lexer="rust", grammar="tree_sitter_rust", query="rust", module_system="rust"),
    Language("java", lexer="java", grammar="tree_sitter_java", query="java", has_implicit_self=True),
    Language("c", lexer="c", grammar="tree_sitter_c", query="c",
             family="c", has_prototypes=True),
    Language("cpp cuda cuda-cpp", "cc cxx h hpp hh hxx cu", lexer="cpp", grammar="tree_sitter_cpp", query="cpp",
             family="c", has_prototypes=True, has_implicit_self=True),
    Language("csharp cs", lexer="csharp", grammar="tree_sitter_c_sharp", query="csharp",
             keyword_argument="{key}: {name}", has_implicit_self=True),
    Language("ruby", "rb", "#", "ruby", dict.fromkeys(RUBY_OPENERS, "end"), grammar="tree_sitter_ruby", query="ruby",
             keyword_argument="{key}: {name}", has_implicit_self=True, has_bare_text=True),
    Language("php", grammar="tree_sitter_php:language_php", query="php", keyword_argument="{key}: {name}",
             grammar_without=("<?", "tree_sitter_php:language_php_only")),
    Language("lua", "", "--", "lua", dict.fromkeys(("function", "then", "do"), "end"),
             grammar="tree_sitter_lua", query="lua", modules="required"),
    Language("sh bash zsh shellscript", "", "#", "bash", {"then": "fi", "do": "done", "case": "esac"},
             grammar="tree_sitter_bash", query="shell", has_bare_text=True),
    Language("html", "htm", "", grammar="tree_sitter_html", query="html"),
    *(Language(name, lexer=name) for name in ("kotlin", "swift", "scala", "dart", "zig", "css")),
    Language("r", "", "#", "r"),
    Language("sql", "", "--", "sql", has_bare_text=True),
    Language("makefile make automake", "mk", "#", needs_tabs=True),
    Language("perl", "pl", "#"),
    Language("julia", "jl", "#"),
    Language("yaml", "yml", "#"),
    Language("json", strict_parser="json:loads"),
    Language("toml", "", "#", strict_parser="tomllib:loads"),
    Language("dotenv", "", "#", holds_secrets=True),
    Language("powershell cmake dockerfile", "", "#"),
    Language("haskell elm ada", "hs", "--"),
    Language("matlab erlang prolog", "", "%"),
    Language("lisp scheme clojure racket", "", ";;"),
    Language("vim", "", '"'),
    Language("markdown", "md", "", kind="writing"),
    Language("plaintext text", "txt", "", kind="writing"),
    Language("gitcommit git-commit hgcommit svn jjdescription", "", "", kind="writing"),
    Language("quarto rmd asciidoc org rst restructuredtext tex plaintex latex typst mail", "", "", kind="markup"),
)  # fmt: skip
# A buffer with no language may well be code, but we cannot know its comments.
BY_ID = {"": Language("", comment="")} | {name: language for language in LANGUAGES for name in language.ids.split()}
ID_BY_EXTENSION = {name: language.ids.split()[0] for language in LANGUAGES for name in language.extensions.split()}
# The benchmarks type commits to these files again. Changing the list changes which commits their figures are of.
REPLAYED_SUFFIXES = (".py", ".js", ".ts", ".tsx", ".rs", ".go", ".java", ".c", ".cpp", ".lua")


def language_with_id(language_id: str) -> Language:
    return BY_ID.get(language_id) or Language(language_id)


def is_prose(language_id: str) -> bool:
    return language_with_id(language_id).is_prose


def are_related(one_id: str, other_id: str) -> bool:
    """Whether files in these two languages may use each other's names."""
    one = language_with_id(one_id)
    other = language_with_id(other_id)
    return (one.family or one.ids) == (other.family or other.ids)


def language_id_of(file: str) -> str:
    if file.rpartition("/")[2].lower() in ("makefile", "gnumakefile"):
        return "makefile"
    extension = file.rpartition(".")[2].lower() if "." in file else ""
    return ID_BY_EXTENSION.get(extension, extension)
