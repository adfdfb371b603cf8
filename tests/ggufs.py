"""Writes small GGUF models, which run through the real llama.cpp in milliseconds."""

import itertools
import math

import gguf
import numpy as np

EOS = "<|endoftext|>"
QWEN = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>")
STARCODER2 = ("<fim_prefix>", "<fim_suffix>", "<fim_middle>", "<file_sep>")
MIDDLE = QWEN[2]
CHAT_TEMPLATE = "{% for each in messages %}{{ each.role }}: {{ each.content }}{{ eos_token }}{% endfor %}assistant: "
KINDS = gguf.TokenType

# Byte-level BPE spells each byte as a printable character.
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
OTHERS = [byte for byte in range(256) if byte not in PRINTABLE]
SPELLING = {byte: chr(byte) for byte in PRINTABLE} | {byte: chr(256 + i) for i, byte in enumerate(OTHERS)}


def as_bytes(piece):
    return piece if isinstance(piece, bytes) else piece.encode()


class Vocabulary:
    """The 256 bytes with their own values as ids, EOS, the markers, then pieces that only the model can emit."""

    def __init__(self, markers=QWEN, pieces=(), user_defined=()):
        self.markers, self.user_defined = (EOS, *markers), user_defined
        every = [*(bytes([byte]) for byte in range(256)), *map(as_bytes, (*self.markers, *pieces)), b"\1\2"]
        self.ids = {piece: index for index, piece in enumerate(dict.fromkeys(every))}

    def __getitem__(self, piece):
        return self.ids[as_bytes(piece)]

    def write(self, writer, pre="gpt-2", add_bos=False):
        names = {marker.encode(): marker for marker in self.markers}
        kinds = {name: KINDS.USER_DEFINED if name in self.user_defined else KINDS.CONTROL for name in self.markers}
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(pre)
        writer.add_token_list([names.get(piece) or "".join(SPELLING[byte] for byte in piece) for piece in self.ids])
        writer.add_token_types([kinds.get(names.get(piece), KINDS.NORMAL) for piece in self.ids])
        writer.add_token_merges([f"{SPELLING[1]} {SPELLING[2]}"])  # llama.cpp wants at least one
        writer.add_bos_token_id(self[EOS])
        writer.add_eos_token_id(self[EOS])
        writer.add_add_bos_token(add_bos)


def finish(writer, tensors=None):
    for name, tensor in (tensors or {}).items():
        ending = "" if name.endswith((".bias", "ssm_a", "ssm_d")) else ".weight"
        writer.add_tensor(name + ending, tensor.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def start(path, architecture, width, layers=1):
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_block_count(layers)
    writer.add_context_length(8192)
    writer.add_embedding_length(width)
    writer.add_layer_norm_rms_eps(1e-9)
    return writer


def llama_layer(writer, width, fill, head=32):
    writer.add_feed_forward_length(head)
    writer.add_head_count(1)
    writer.add_key_length(head)
    writer.add_value_length(head)
    writer.add_rope_dimension_count(head)
    return (
        {f"blk.0.{name}": np.ones(width) for name in ("attn_norm", "ffn_norm")}
        | {f"blk.0.{name}": fill((head, width)) for name in ("attn_q", "attn_k", "attn_v", "ffn_gate", "ffn_up")}
        | {f"blk.0.{name}": fill((width, head)) for name in ("attn_output", "ffn_down")}
    )


def write_scripted(
    path, *scripts, markers=QWEN, user_defined=(), pre="gpt-2", add_bos=False, fim_ids=(), chat_template=""
):
    """A model that is a next-token table. In a script, each piece follows the one before it.

    A piece may be a (piece, probability) pair; the rest of the probability is spread thinly. Scripts may
    fork, where the probabilities of what follows a piece add up to less than 1.
    Whatever no script continues is followed by EOS. Returns the vocabulary.
    """
    steps = [[step if isinstance(step, tuple) else (step, 1) for step in script] for script in scripts]
    vocabulary = Vocabulary(markers, [piece for script in steps for piece, _ in script], user_defined)
    size = len(vocabulary.ids)
    follows = {}
    for script in steps:
        for (before, _), (after, probability) in itertools.pairwise(script):
            follows.setdefault(vocabulary[before], {}).setdefault(vocabulary[after], probability)
    # Where healing rules out the scripted token, single bytes are chosen before other scripts' pieces.
    table = np.full((size, size), -1.0)
    table[:256] = 0
    for before in range(size):
        chances = follows.get(before, {vocabulary[EOS]: 1})
        others, left = np.exp(np.delete(table[:, before], list(chances))).sum(), 1 - sum(chances.values())
        assert left > 0 or len(chances) == 1
        for after, probability in chances.items():
            table[after, before] = math.log(others * probability / left) if left else 40
    writer = start(path, "llama", size)
    layer = llama_layer(writer, size, np.zeros)
    vocabulary.write(writer, pre, add_bos)
    if chat_template:
        writer.add_chat_template(chat_template)
    for key, marker in zip(("pre", "suf", "mid"), fim_ids, strict=False):
        writer.add_uint32(f"tokenizer.ggml.fim_{key}_token_id", vocabulary[marker])
    # The norm turns a one-hot embedding into sqrt(size) times itself.
    finish(
        writer, {"token_embd": np.eye(size), "output_norm": np.ones(size) / math.sqrt(size), "output": table, **layer}
    )
    return vocabulary


def write_random(path, recurrent=False, add_bos=False):
    """A model whose every token depends on the whole prompt. It emits only letters."""
    vocabulary, width, random = Vocabulary(), 64, np.random.default_rng(0)

    def fill(shape):
        return random.normal(0, 0.3, shape)

    writer = start(path, "mamba" if recurrent else "llama", width)
    if recurrent:
        inner, state, kernel, rank = 2 * width, 16, 4, 4
        writer.add_feed_forward_length(0)
        writer.add_head_count(0)
        writer.add_ssm_conv_kernel(kernel)
        writer.add_ssm_inner_size(inner)
        writer.add_ssm_state_size(state)
        writer.add_ssm_time_step_rank(rank)
        shapes = {
            "ssm_in": (2 * inner, width),
            "ssm_conv1d": (inner, kernel),
            "ssm_conv1d.bias": (inner,),
            "ssm_x": (rank + 2 * state, inner),
            "ssm_dt": (inner, rank),
            "ssm_dt.bias": (inner,),
            "ssm_d": (inner,),
            "ssm_out": (width, inner),
        }
        layer = {f"blk.0.{name}": fill(shape) for name, shape in shapes.items()}
        layer |= {"blk.0.attn_norm": np.ones(width), "blk.0.ssm_a": np.full((inner, state), -0.02)}
    else:
        layer = llama_layer(writer, width, fill)
    vocabulary.write(writer, add_bos=add_bos)
    size = len(vocabulary.ids)
    output = np.zeros((size, width))
    output[ord("a") : ord("z") + 1] = fill((26, width))
    finish(writer, {"token_embd": fill((size, width)), "output_norm": np.ones(width), "output": output, **layer})


def write_sentencepiece(path):
    """Random weights too, with a tokenizer that puts a BOS and a space before a text. It emits only a few words."""
    width, random = 64, np.random.default_rng(0)
    words = ["▁", "a", "b", "c", "▁a", "▁b", "▁c", "ab", "▁ab"]
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *words]
    writer = start(path, "llama", width)
    layer = llama_layer(writer, width, lambda shape: random.normal(0, 0.3, shape))
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    kinds = [KINDS.UNKNOWN, KINDS.CONTROL, KINDS.CONTROL, *[KINDS.BYTE] * 256, *[KINDS.NORMAL] * len(words)]
    writer.add_token_types(kinds)
    output = np.zeros((len(tokens), width))
    output[-len(words) :] = random.normal(0, 0.3, (len(words), width))
    embeddings = random.normal(0, 0.3, output.shape)
    finish(writer, {"token_embd": embeddings, "output_norm": np.ones(width), "output": output, **layer})


def write_hybrid(path):
    """Random weights too, in a convolution layer with a state and an attention layer."""
    vocabulary, width, random = Vocabulary(), 64, np.random.default_rng(0)
    writer = start(path, "lfm2", width, layers=2)
    writer.add_feed_forward_length(width)
    writer.add_head_count(1)
    writer.add_head_count_kv([0, 1])
    writer.add_shortconv_l_cache(3)
    vocabulary.write(writer)
    shapes = {"0.shortconv.conv": (width, 3), "0.shortconv.in_proj": (3 * width, width)}
    squares = [f"{layer}.ffn_{name}" for layer in (0, 1) for name in ("gate", "up", "down")]
    squares += ["0.shortconv.out_proj", *(f"1.attn_{name}" for name in ("q", "k", "v", "output"))]
    tensors = {
        f"blk.{name}": random.normal(0, 0.3, shape)
        for name, shape in (shapes | dict.fromkeys(squares, (width, width))).items()
    }
    norms = ["0.attn", "0.ffn", "1.attn", "1.ffn", "1.attn_q", "1.attn_k"]
    tensors |= dict.fromkeys(["token_embd_norm", *(f"blk.{name}_norm" for name in norms)], np.ones(width))
    output = np.zeros((len(vocabulary.ids), width))
    output[ord("a") : ord("z") + 1] = random.normal(0, 0.3, (26, width))
    finish(writer, {"token_embd": random.normal(0, 0.3, output.shape), "output": output, **tensors})


def write_sliding_window(path, window=24):
    """Random weights too, in a layer that sees only the last tokens and a layer that sees them all."""
    vocabulary, width, random = Vocabulary(), 64, np.random.default_rng(0)
    writer = start(path, "gemma3", width, layers=2)
    writer.add_feed_forward_length(width)
    writer.add_head_count(1)
    writer.add_sliding_window(window)
    writer.add_sliding_window_pattern(2)
    vocabulary.write(writer)
    squares = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    norms = ("attn", "attn_q", "attn_k", "post_attention", "ffn", "post_ffw")
    tensors = {f"blk.{n}.{name}": random.normal(0, 0.3, (width, width)) for n in (0, 1) for name in squares}
    tensors |= {f"blk.{n}.{name}_norm": np.ones(width) for n in (0, 1) for name in norms}
    output = np.zeros((len(vocabulary.ids), width))
    output[ord("a") : ord("z") + 1] = random.normal(0, 0.3, (26, width))
    embeddings = random.normal(0, 0.03, output.shape)
    finish(writer, {"token_embd": embeddings, "output_norm": np.ones(width), "output": output, **tensors})


def write_with_markers(path, source, markers):
    """A real SentencePiece vocabulary with control tokens added after it. Returns their ids."""
    fields = gguf.GGUFReader(source).fields
    tokens, scores, kinds = (fields[f"tokenizer.ggml.{key}"].contents() for key in ("tokens", "scores", "token_type"))
    writer = start(path, "llama", 64)
    writer.add_tokenizer_model("llama")
    writer.add_token_list([*tokens, *markers])
    writer.add_token_scores([*scores, *[0.0] * len(markers)])
    writer.add_token_types([*kinds, *[KINDS.CONTROL] * len(markers)])
    finish(writer)
    return range(len(tokens), len(tokens) + len(markers))
