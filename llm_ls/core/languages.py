"""What is known of languages, by the ids that VS Code and Vim give them."""

PROSE = {
    *("", "plaintext", "text", "markdown", "quarto", "rmd", "asciidoc", "org", "rst", "restructuredtext"),
    *("tex", "plaintex", "latex", "typst", "mail", "gitcommit", "git-commit", "hgcommit", "svn", "jjdescription"),
}
COMMENTS = {
    "#": "python ruby perl r julia sh bash zsh shellscript powershell yaml toml make makefile cmake dockerfile",
    "--": "lua sql haskell elm ada",
    "%": "matlab erlang prolog",
    ";;": "lisp scheme clojure racket",
    '"': "vim",
}
LINE_COMMENT = {language: comment for comment, languages in COMMENTS.items() for language in languages.split()}
BY_ENDING = {"py": "python", "js": "javascript", "ts": "typescript", "rb": "ruby", "rs": "rust", "pl": "perl"}
BY_ENDING |= {"md": "markdown", "txt": "plaintext", "yml": "yaml", "hs": "haskell", "jl": "julia", "h": "c"}
BY_ENDING |= {"jsx": "javascriptreact", "tsx": "typescriptreact", "mk": "makefile"}


def is_prose(language: str) -> bool:
    """A buffer with no language may well be code."""
    return bool(language) and language in PROSE


def comment_of(language: str) -> str:
    return "" if language in PROSE else LINE_COMMENT.get(language, "//")


def language_of(file: str) -> str:
    """For commands, which have no editor to say."""
    if file.rpartition("/")[2].lower() in ("makefile", "gnumakefile"):
        return "makefile"
    ending = file.rpartition(".")[2].lower() if "." in file else ""
    return BY_ENDING.get(ending, ending)
