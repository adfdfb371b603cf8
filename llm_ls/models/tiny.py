"""Builds `tiny`: SmolLM2-135M-Instruct (Apache-2.0) with our fill-in-the-middle adapter, as a Q8_0 GGUF.

`tiny-chat` is the same without the adapter, and with its chat template.
"""

from pathlib import Path

from llm_ls.models.convert import WEIGHTS, Checkpoint, Tensor, add_bpe, finish_file, read_json, read_tensors, start_file

CHECKPOINT = Checkpoint(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "12fd25f77366fa6b3b4b768ec3050bf629380bac",  # the weights that the adapter was trained on
    ("config.json", "tokenizer.json", "tokenizer_config.json"),
)
ADAPTER = Path(__file__).with_name("adapter.safetensors")
# Unused control tokens of the base vocabulary, renamed; in the order of the adapter's "markers" rows.
MARKERS = {3: "<|repo_name|>", 5: "<|file_sep|>", 8: "<|fim_prefix|>", 9: "<|fim_suffix|>", 10: "<|fim_middle|>"}
# The adapter has one low-rank pair for each group of matrices that read the same input.
GROUPS = {
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "out": ["self_attn.o_proj"],
    "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
    "down": ["mlp.down_proj"],
}


def merge(weights: dict[str, Tensor], adapter: dict[str, Tensor], layers: int) -> None:
    weights["model.embed_tokens.weight"][list(MARKERS)] = adapter["markers"]
    for layer in range(layers):
        for group, parts in GROUPS.items():
            delta = adapter[f"{layer}.{group}.b"] @ adapter[f"{layer}.{group}.a"]
            for part in parts:
                weight = weights[f"model.layers.{layer}.{part}.weight"]
                weight += delta[: len(weight)]
                delta = delta[len(weight) :]


def write_model(base: Path, target: Path, for_code: bool) -> None:
    config, weights = read_json(base / "config.json"), dict(read_tensors(base / WEIGHTS))
    writer = start_file(target, "llama", "SmolLM2-135M-FIM" if for_code else "SmolLM2-135M-Instruct", config)
    if for_code:
        merge(weights, dict(read_tensors(ADAPTER)), config["num_hidden_layers"])
    else:
        writer.add_chat_template(read_json(base / "tokenizer_config.json")["chat_template"])
    # Token 4 is renamed too, since its old name would be taken for a second repository marker.
    names = MARKERS | {4: "<|fim_pad|>"} if for_code else {}
    add_bpe(writer, "smollm", read_json(base / "tokenizer.json"), names)
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(0)
    finish_file(writer, config, weights.items())
