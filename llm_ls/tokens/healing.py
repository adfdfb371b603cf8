"""Typed text often ends inside a token ("ret" of " return"), which a model never saw in training.

So the prompt backs up, and the model may then only choose tokens that agree with the bytes it owes.
"""

import functools
from array import array

from llm_ls.core.requests import Choice
from llm_ls.tokens.tokenizer import Tokenizer

LONGEST_BACKUP = 64  # bytes


def heal(tokenizer: Tokenizer, tokens: list[int], choice: Choice | None = None) -> tuple[list[int], bytes]:
    """Backs up to the earliest place from which one token could reach past the end. Returns what is kept and owed.

    Asking the vocabulary covers words, punctuation and indents in any script, and backs up no
    further than needed: each token that is dropped costs a pass. Before a chosen token, it backs up
    over exactly the bytes that this token repeats.
    """
    if not tokenizer.pieces:  # a remote one
        return tokens, b""
    tail = tokenizer.decode(tokens[-LONGEST_BACKUP:])[-LONGEST_BACKUP:]
    sizes = (size for size in range(len(tail), 0, -1) if tokenizer.can_grow(tail[-size:]))
    reach = min(choice.typed, len(tail)) if choice else next(sizes, 0)
    kept, owed = len(tokens), b""
    while len(owed) < reach:
        kept -= 1
        owed = tokenizer.pieces[tokens[kept]] + owed
    if choice and (spare := len(owed) - reach):
        return tokens[:kept] + tokenizer.spell(owed[:spare]), owed[spare:]
    return tokens[:kept], owed


@functools.lru_cache(64)
def agreeing_tokens(tokenizer: Tokenizer, owed: bytes) -> "array[int]":
    """Those that cover the bytes owed, and the usual first tokens of those bytes.

    Other beginnings are likely only because they start other words: " re" would win over " return",
    and leave the model to spell on letter by letter.
    """
    text, beginnings = owed.decode(errors="replace"), tokenizer.beginnings_of(owed)
    # A last space or dot may belong to the word after it. The longest always makes progress.
    usual = {*tokenizer.encode(text)[:1], *tokenizer.encode(text + "x")[:1], *beginnings[-1:]}
    return tokenizer.starting_with(owed) + array("i", (token for token in beginnings if token in usual))
