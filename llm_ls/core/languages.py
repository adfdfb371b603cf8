"""What is known of languages, by the ids that VS Code and Vim give them."""

PROSE = {
    *("", "plaintext", "text", "markdown", "quarto", "rmd", "asciidoc", "org", "rst", "restructuredtext"),
    *("tex", "plaintex", "latex", "typst", "mail", "gitcommit", "git-commit", "hgcommit", "svn", "jjdescription"),
}
