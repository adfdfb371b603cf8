"""Builds the `granite-4.0-350m` preset from IBM's original weights (Apache-2.0)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from llm_ls.models.convert import WEIGHTS, Checkpoint, Tensor, add_bpe, finish_file, read_json, read_tensors, start_file

CHECKPOINT = Checkpoint(
    "ibm-granite/granite-4.0-350m",
    "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
    ("config.json", "tokenizer.json", "chat_template.jinja"),
)


def llama_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    """Granite keeps a layer's gate and up matrices in one tensor, and llama.cpp wants two."""
    for name, weight in read_tensors(path):
        if "input_linear" in name:
            for part, half in zip(("gate", "up"), np.split(weight, 2), strict=True):
                yield name.replace("shared_mlp.input_linear", f"mlp.{part}_proj"), half
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), weight


def write_model(base: Path, target: Path) -> None:
    config = read_json(base / "config.json")
    config["intermediate_size"] = config["shared_intermediate_size"]
    # The checkpoint calls itself a hybrid, but every layer is attention, so it is llama.cpp's plain Granite.
    writer = start_file(target, "granite", "Granite 4.0 350m", config)
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])
    add_bpe(writer, "dbrx", read_json(base / "tokenizer.json"), {})
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template((base / "chat_template.jinja").read_text(encoding="utf-8"))
    finish_file(writer, config, llama_tensors(base / WEIGHTS))
