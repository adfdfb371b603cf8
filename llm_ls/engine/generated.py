"""Writes a model with made-up weights and a token for each byte, to try this machine with no download."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

TOKENS = 256


class Shape(NamedTuple):
    layers: int
    width: int
    inner: int  # the width of the feed-forward network
    heads: int
    kv_heads: int


def write_llama(
    path: Path, shape: Shape, kind: gguf.GGMLQuantizationType, matrix: Callable[[int, int], NDArray[np.uint8]]
) -> None:
    """`matrix` is given the numbers of rows and columns, and returns weights of this kind."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(shape.layers)
    writer.add_context_length(TOKENS)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.inner)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list([f"<0x{byte:02X}>" for byte in range(TOKENS)])
    width = shape.width
    kv_width = width // shape.heads * shape.kv_heads
    norms = ["output_norm"]
    sizes = {"token_embd": (TOKENS, width), "output": (TOKENS, width)}
    for layer in range(shape.layers):
        norms += [f"blk.{layer}.attn_norm", f"blk.{layer}.ffn_norm"]
        for name, rows in (("attn_q", width), ("attn_k", kv_width), ("attn_v", kv_width), ("attn_output", width)):
            sizes[f"blk.{layer}.{name}"] = (rows, width)
        sizes[f"blk.{layer}.ffn_gate"] = sizes[f"blk.{layer}.ffn_up"] = (shape.inner, width)
        sizes[f"blk.{layer}.ffn_down"] = (width, shape.inner)
    for name in norms:
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    for name, size in sizes.items():
        writer.add_tensor(f"{name}.weight", matrix(*size), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
