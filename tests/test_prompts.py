import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.core.options import Options
from llm_ls.core.requests import AnchoredPrompt, FimPrompt, StopRules, Suggest
from llm_ls.core.speed import REMOTE_SPEED
from llm_ls.tokens.families import family_by_model_name
from llm_ls.tokens.fim import infill_prompt
from llm_ls.tokens.planner import PromptPlanner, WindowSizes
from llm_ls.tokens.tokenizer import Tokenizer
from tests.ggufs import EOS, QWEN, STARCODER2, write_scripted, write_with_markers
from tests.test_tokenizer import load

UNPIPED = STARCODER2[:3]
DEEPSEEK = ("<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>")
CODELLAMA = ("▁<PRE>", "▁<SUF>", "▁<MID>", "▁<EOT>")
PIPED_PROMPT, UNPIPED_PROMPT = "<|fim_prefix|>P<|fim_suffix|>S<|fim_middle|>", "<fim_prefix>P<fim_suffix>S<fim_middle>"
MELLUM_PROMPT = "<fim_suffix>S<fim_prefix>P<fim_middle>"
PLAIN_PROMPT = "S\n\nP"

# The model's options, its prompt, and its prompt with a path if that differs. In these vocabularies BOS is EOS.
FAMILIES = {
    "Qwen": (
        {"markers": (*QWEN, "<|repo_name|>", "<|file_sep|>"), "add_bos": True},
        PIPED_PROMPT,
        f"<|repo_name|>project\n<|file_sep|>a.py\n{PIPED_PROMPT}",
    ),
    "Qwen without multi-file markers": ({"markers": QWEN}, PIPED_PROMPT, None),
    "CodeGemma": ({"markers": (*QWEN, "<|file_separator|>")}, EOS + PIPED_PROMPT, None),
    "Granite 4": (
        {"markers": (*QWEN, "<|reponame|>", "<|filename|>")},
        PIPED_PROMPT,
        f"<|filename|>a.py\n{PIPED_PROMPT}",
    ),
    "Granite": (
        {"markers": (*UNPIPED, "<reponame>", "<filename>")},
        UNPIPED_PROMPT,
        f"<filename>a.py\n{UNPIPED_PROMPT}",
    ),
    "StarCoder2": (
        {"markers": (*STARCODER2, "<repo_name>")},
        UNPIPED_PROMPT,
        "<repo_name>project<file_sep><fim_prefix>a.py\nP<fim_suffix>S<fim_middle>",
    ),
    "Mellum": (
        {"markers": (*STARCODER2, "<filename>"), "pre": "mellum"},
        MELLUM_PROMPT,
        f"<filename>a.py\n{MELLUM_PROMPT}",
    ),
    "Mellum2": (
        {"markers": (*UNPIPED, "<filename>"), "pre": "mellum2"},
        MELLUM_PROMPT,
        f"<filename>a.py\n{MELLUM_PROMPT}",
    ),
    "CodeLlama": ({"markers": CODELLAMA}, f"{EOS}▁<PRE> P▁<SUF>S▁<MID>", None),
    "DeepSeek-Coder": ({"markers": DEEPSEEK}, f"{EOS}<｜fim▁begin｜>P<｜fim▁hole｜>S<｜fim▁end｜>", None),
    "Codestral": ({"markers": ("[PREFIX]", "[MIDDLE]", "[SUFFIX]")}, f"{EOS}[SUFFIX]S[PREFIX] P", None),
    "Seed-Coder": (
        {"markers": ("<[fim-prefix]>", "<[fim-suffix]>", "<[fim-middle]>")},
        "<[fim-suffix]>S<[fim-prefix]>P<[fim-middle]>",
        None,
    ),
    "declared by the file": ({"markers": ("@p", "@s", "@m"), "fim_ids": ("@p", "@s", "@m")}, "@pP@sS@m", None),
    "DeepSeek spelled in ASCII": ({"markers": ("<|fim_begin|>", "<|fim_hole|>", "<|fim_end|>")}, PLAIN_PROMPT, None),
    "one marker missing": ({"markers": QWEN[:2]}, PLAIN_PROMPT, None),
    "no markers": ({"markers": (), "add_bos": True}, EOS + PLAIN_PROMPT, None),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gets_its_layout(tmp_path, family):
    options, expected, with_path = FAMILIES[family]
    vocabulary = write_scripted(path := tmp_path / "m.gguf", **options)
    parts = re.compile("|".join([*map(re.escape, vocabulary.markers), "."]), re.DOTALL)
    for gap, text in ((FimPrompt("P", "S"), expected), (FimPrompt("P", "S", "a.py"), with_path or expected)):
        assert infill_prompt(load(path), gap, 999).tokens == [vocabulary[part] for part in parts.findall(text)]
    assert load(path).markers == {vocabulary[marker] for marker in vocabulary.markers}


def test_codellama_ids_equal_the_reference(tmp_path, vocabularies):
    pre, suf, mid, _ = write_with_markers(
        path := tmp_path / "m.gguf", vocabularies / "ggml-vocab-llama-spm.gguf", CODELLAMA
    )
    # ▁x ▁= ▁ and ⏎ y ▁= ▁ 2
    expected = [1, pre, 921, 353, 29871, suf, 13, 29891, 353, 29871, 29906, mid]
    assert infill_prompt(load(path), FimPrompt("x = ", "\ny = 2"), 99).tokens == expected
    assert infill_prompt(load(path), FimPrompt("", ""), 99).tokens == [1, pre, suf, mid]


def test_codestral_ids(tmp_path, vocabularies):
    source = vocabularies / "ggml-vocab-llama-spm.gguf"
    prefix, suffix = write_with_markers(path := tmp_path / "m.gguf", source, ("[PREFIX]", "[SUFFIX]"))
    # ⏎ b ▁= ▁a and ▁a ▁= ▁
    expected = [1, suffix, 13, 29890, 353, 263, prefix, 263, 353, 29871]
    assert infill_prompt(load(path), FimPrompt("a = ", "\nb = a"), 99).tokens == expected


@pytest.mark.parametrize(
    ("name", "family"),
    [("starcoder", "StarCoder2"), ("refact", "Granite"), ("deepseek-coder", "DeepSeek-Coder"), ("qwen2", "plain text")],
)
def test_real_vocabularies_find_their_family(vocabularies, name, family):
    assert load(vocabularies / f"ggml-vocab-{name}.gguf").family.name == family


@pytest.fixture(scope="module")
def starcoder(vocabularies):
    return load(vocabularies / "ggml-vocab-starcoder.gguf")


def test_a_literal_marker_leaves_one_middle_marker(starcoder):
    tokens = infill_prompt(starcoder, FimPrompt('TAG = "<fim_middle>"\nsize = ', "", "<fim_middle>.py"), 99).tokens
    assert tokens.count(starcoder.vocabulary.named["<fim_middle>"]) == 1


class FullWindows:
    """Plans prompts of this many tokens, and so many more for other files, as for a model that reads at no cost."""

    def __init__(self, tokenizer, budget, file_tokens=0):
        self._planner, self._sizes = (
            PromptPlanner(tokenizer, 9999, lambda _: 0),
            WindowSizes(budget, budget, file_tokens),
        )

    def prompt(self, anchored):
        return self._planner.plan(Suggest(anchored, Options(), StopRules("line", "", "", 0)), REMOTE_SPEED, self._sizes)


def sides(tokenizer, prompt):
    text = (tokenizer.decode(prompt.tokens) + prompt.healing_bytes).decode(errors="ignore")
    return re.fullmatch("<fim_prefix>(.*)<fim_suffix>(.*)<fim_middle>(.*)", text, re.DOTALL).groups()


CODE = st.lists(st.sampled_from(["x = 1\n", "    ", "猫🚀", "\n", "call(a, b)", "0" * 90]), max_size=30).map("".join)


@given(CODE, CODE, st.integers(16, 200))
def test_the_text_nearest_the_cursor_is_kept(starcoder, prefix, suffix, budget):
    prompt = infill_prompt(starcoder, FimPrompt(prefix, suffix), budget)
    kept_prefix, kept_suffix, _ = sides(starcoder, prompt)
    assert len(prompt.tokens) <= budget
    assert prefix.endswith(kept_prefix) and bool(kept_prefix) == bool(prefix)
    assert suffix.startswith(kept_suffix) and bool(kept_suffix) == bool(suffix)
    assert prompt.truncated == ((kept_prefix, kept_suffix) != (prefix, suffix))
    if len(starcoder.encode(prefix)) + len(starcoder.encode(suffix)) + 3 <= budget:
        assert not prompt.truncated


@given(st.lists(st.tuples(CODE, CODE, CODE), max_size=4), st.integers(32, 200))
def test_a_window_only_ever_truncates(starcoder, gaps, budget):
    window = FullWindows(starcoder, budget)
    for prefix, suffix, typed in gaps:
        prompt = window.prompt(AnchoredPrompt(prefix, suffix, typed))
        kept_prefix, kept_suffix, kept_typed = sides(starcoder, prompt)
        assert len(prompt.tokens) <= budget
        assert (prefix + typed).endswith(kept_prefix + kept_typed)
        assert suffix.startswith(kept_suffix)
        assert prompt.truncated == ((kept_prefix, kept_suffix, kept_typed) != (prefix, suffix, typed))


LINES = [f"value_{number} = compute({number})\n" for number in range(900)]


@pytest.mark.parametrize("name", ["starcoder", "qwen2"])
def test_the_start_moves_rarely_while_lines_are_added(vocabularies, name):
    window, starts = FullWindows(load(vocabularies / f"ggml-vocab-{name}.gguf"), 2000), set()
    for count in range(400, 500):
        # The editor's side caps the text, so its start slides.
        prompt = window.prompt(AnchoredPrompt("".join(LINES[count - 300 : count]), "\nend()", "\nval"))
        starts.add(tuple(prompt.tokens[:40]))
    assert 1 < len(starts) <= 8


def test_unchanged_text_is_not_tokenized_again(starcoder, monkeypatch):
    window, prefix, suffix = FullWindows(starcoder, 1000), "".join(LINES[:400]), "".join(LINES[400:])
    window.prompt(AnchoredPrompt(prefix, suffix, "\nv"))
    seen, tokenize = [], starcoder.vocabulary.tokenize
    monkeypatch.setattr(starcoder.vocabulary, "tokenize", lambda text: seen.append(text) or tokenize(text))
    window.prompt(AnchoredPrompt(prefix, suffix, "\nva"))
    assert seen == ["\nva"]


def test_qwen3_coder_gets_the_gap_as_a_message(tmp_path):
    write_scripted(path := tmp_path / "m.gguf", markers=(*QWEN, "<|file_sep|>", "<|im_start|>", "<|im_end|>"))
    tokenizer = Tokenizer(load(path).vocabulary, family_by_model_name("Qwen3-Coder-30B-A3B-Instruct"))
    text = tokenizer.decode(infill_prompt(tokenizer, FimPrompt("P", "S"), 999).tokens).decode()
    assert text.endswith(f"assistant.<|im_end|>\n<|im_start|>user\n{PIPED_PROMPT}<|im_end|>\n<|im_start|>assistant\n")


@pytest.mark.parametrize(
    ("name", "family"),
    [("mellum2-base:12b", "Mellum"), ("zed-industries/zeta-2.1", "Seed-Coder"), ("zeta2:latest", "Seed-Coder")],
)
def test_a_servers_name_for_a_model_tells_its_family(name, family):
    assert family_by_model_name(name).name == family
