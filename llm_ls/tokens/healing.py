"""Typed text often ends inside a token ("ret" of " return"), which a model never saw in training.

So the prompt backs up, and the model may then only choose tokens that agree with the bytes it owes.
"""

import functools
from array import array

from llm_ls.core.requests import ForcedToken
from llm_ls.tokens.tokenizer import Tokenizer

MAX_HEALING_BYTES = 64  # bytes


def heal(tokenizer: Tokenizer, tokens: list[int], forced: ForcedToken | None = None) -> tuple[list[int], bytes]:
    """Backs up to the earliest place from which one token could reach past the end. Returns what is kept and owed.

    Asking the vocabulary covers words, punctuation and indents in any script, and backs up no
    further than needed: each token that is dropped costs a pass. Before a chosen token, it backs up
    over exactly the bytes that this token repeats.
    """
    if not tokenizer.pieces:  # a remote one
        return tokens, b""
    tail = tokenizer.decode(tokens[-MAX_HEALING_BYTES:])[-MAX_HEALING_BYTES:]
    sizes = (size for size in range(len(tail), 0, -1) if tokenizer.can_grow(tail[-size:]))
    reach = min(forced.typed, len(tail)) if forced else next(sizes, 0)
    kept, healing_bytes = len(tokens), b""
    while len(healing_bytes) < reach:
        kept -= 1
        healing_bytes = tokenizer.pieces[tokens[kept]] + healing_bytes
    if forced and (spare := len(healing_bytes) - reach):
        return tokens[:kept] + tokenizer.spell(healing_bytes[:spare]), healing_bytes[spare:]
    return tokens[:kept], healing_bytes


@functools.lru_cache(64)
def agreeing_tokens(tokenizer: Tokenizer, healing_bytes: bytes) -> "array[int]":
    """Those that cover the bytes owed, and the usual first tokens of those bytes.

    Other beginnings are likely only because they start other words: " re" would win over " return",
    and leave the model to spell on letter by letter.
    """
    text, beginnings = healing_bytes.decode(errors="replace"), tokenizer.beginnings_of(healing_bytes)
    # A last space or dot may belong to the word after it. The longest always makes progress.
    usual = {*tokenizer.encode(text)[:1], *tokenizer.encode(text + "x")[:1], *beginnings[-1:]}
    return tokenizer.starting_with(healing_bytes) + array("i", (token for token in beginnings if token in usual))
