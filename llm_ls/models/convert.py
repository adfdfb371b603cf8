"""Converts IBM's original weights of Granite (Apache-2.0) to a Q8_0 GGUF file."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from filelock import FileLock
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from llm_ls.core.files import replace_file
from llm_ls.models.hub import OnProgress, download

WEIGHTS, Q8_0 = "model.safetensors", gguf.GGMLQuantizationType.Q8_0
Tensor = NDArray[np.float32]


class HubCheckpoint(NamedTuple):
    repo: str
    revision: str
    small_files: tuple[str, ...]


GRANITE_CHECKPOINT = HubCheckpoint(
    "ibm-granite/granite-4.0-350m",
    "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
    ("config.json", "tokenizer.json", "chat_template.jinja"),
)


def build(checkpoint: HubCheckpoint, write: Callable[[Path, Path], None], target: Path, report: OnProgress) -> None:
    """Downloads the checkpoint, calls `write` with its folder and the file to make, and deletes the download."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_file():
            return
        base = target.with_suffix(".base")
        for file in checkpoint.small_files:
            download(checkpoint.repo, file, base / file, lambda _: None, checkpoint.revision)
        download(checkpoint.repo, WEIGHTS, base / WEIGHTS, report, checkpoint.revision)
        write(base, base / target.name)
        replace_file(base / target.name, target)
        shutil.rmtree(base)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    for name, tensor in SafetensorsLocal(path).tensors.items():
        kind = gguf.GGMLQuantizationType[tensor.dtype]
        yield name, gguf.quants.dequantize(tensor.mmap_bytes(), kind).reshape(tensor.shape)


def start_file(target: Path, architecture: str, name: str, config: Mapping[str, Any]) -> gguf.GGUFWriter:
    """Writes the sizes that every Llama-like model has."""
    writer = gguf.GGUFWriter(target, architecture)
    writer.add_name(name)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    return writer


def add_bpe(writer: gguf.GGUFWriter, pre_tokenizer: str, tokenizer: Mapping[str, Any]) -> None:
    """Adds the vocabulary of a tokenizer.json."""
    added = {token["id"]: token for token in tokenizer["added_tokens"]}
    tokens = {index: name for name, index in tokenizer["model"]["vocab"].items()}
    tokens |= {index: token["content"] for index, token in added.items()}
    kinds = gguf.TokenType
    added_kinds = {index: kinds.CONTROL if token["special"] else kinds.USER_DEFINED for index, token in added.items()}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list([tokens[index] for index in range(len(tokens))])
    writer.add_token_types([added_kinds.get(index, kinds.NORMAL) for index in range(len(tokens))])
    writer.add_token_merges(
        [each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]]
    )
    writer.add_add_bos_token(False)


def finish_file(writer: gguf.GGUFWriter, config: Mapping[str, Any], tensors: Iterable[tuple[str, Tensor]]) -> None:
    """Quantises the tensors, which have the names of a Llama checkpoint, and writes the file."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, weight in tensors:
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring pairs; the checkpoint pairs each head's two halves.
            weight = weight.reshape(-1, 2, head // 2, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        gguf_name = names.get_name(name, try_suffixes=(".weight",)) or name
        if weight.ndim == 1:
            writer.add_tensor(gguf_name, weight)
        else:
            writer.add_tensor(gguf_name, gguf.quants.quantize(weight, Q8_0), raw_dtype=Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def granite_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    """Granite's tensors under Llama's names. It joins a layer's gate and up matrices, which we split."""
    for name, weight in read_tensors(path):
        if "input_linear" in name:
            for part, half in zip(("gate", "up"), np.split(weight, 2), strict=True):
                yield name.replace("shared_mlp.input_linear", f"mlp.{part}_proj"), half
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), weight


def write_granite(base: Path, target: Path) -> None:
    config = read_json(base / "config.json")
    config["intermediate_size"] = config["shared_intermediate_size"]
    # The checkpoint calls itself a hybrid, but every layer is attention, so it is llama.cpp's plain Granite.
    writer = start_file(target, "granite", "Granite 4.0 350m", config)
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])
    add_bpe(writer, "dbrx", read_json(base / "tokenizer.json"))
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template((base / "chat_template.jinja").read_text(encoding="utf-8"))
    finish_file(writer, config, granite_tensors(base / WEIGHTS))
