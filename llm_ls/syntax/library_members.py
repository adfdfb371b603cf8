"""Names that the built-in types and the standard libraries give their members, so that any `x.name` may be theirs."""

NAMES = frozenset(
    """
    abort add all any append apply args at bind body buffer bytes call cancel catch clear clone close code collect
    compare concat contains context copy count data debug decode default delete description do done encode end entries
    equals err error every exec execute exists expect extend fill filter find first flush fmt foreach format from get
    group has hash header headers host id includes index info init insert into is_empty isempty items iter join json key
    keys kind last len length list load lock log lower map match max message method min name new next now open options
    params parent parse path peek pop port print push put query read readline reduce remove replace request reset
    resolve response result reverse run scan search seek send set shift size slice some sort split start state status
    stop store string strip sub tell test text then time timeout title to_string tostring trim type unlock unwrap update
    upper url value values wait warn write
    """.split()  # noqa: SIM905 - a list would take a line for each
)


def is_library_member(name: str) -> bool:
    return name.lower() in NAMES
