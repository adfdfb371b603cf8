"""A checkpoint with the files of Granite's, and next to no weights."""

import json

import numpy as np

WIDTH = 32  # one block of Q8_0
SIZES = ("hidden_size", "shared_intermediate_size", "max_position_embeddings")
COUNTS = ("num_hidden_layers", "num_attention_heads", "num_key_value_heads", "bos_token_id", "eos_token_id")
FACTORS = ("attention_multiplier", "embedding_multiplier", "residual_multiplier", "logits_scaling")


def safetensors(shapes):
    header, data = {}, b""
    for name, shape in shapes.items():
        tensor = np.ones(shape, np.float32).tobytes()
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + len(tensor)]}
        data += tensor
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def small_granite():
    """The content of each file, by its name."""
    config = dict.fromkeys(SIZES, WIDTH) | dict.fromkeys(COUNTS, 1)
    config |= dict.fromkeys((*FACTORS, "rms_norm_eps", "rope_theta"), 1.0)
    tokenizer = {"added_tokens": [], "model": {"vocab": {"a": 0, "aa": 1}, "merges": ["a a"]}}
    shapes = {
        "model.embed_tokens.weight": (2, WIDTH),
        "model.layers.0.shared_mlp.input_linear.weight": (2 * WIDTH, WIDTH),
    }
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "chat_template.jinja": b"{{ messages }}",
        "model.safetensors": safetensors(shapes),
    }
