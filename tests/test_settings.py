import msgspec
import pytest

from llm_ls.core.settings import ACCEPTED, Settings, check_layer, combine, read_config


def test_stronger_layers_win_and_null_means_unset():
    weak = check_layer({"model": "a", "threads": 2, "anchor": "cursor"}, "file")
    strong = check_layer({"model": "b", "threads": None}, "editor")
    assert combine(weak, strong) == Settings(model="b", threads=2, anchor="cursor")


@pytest.mark.parametrize(
    ("name", "value"),
    [("threads", 0), ("threads", "2"), ("anchor", "word"), ("stop", [""]), ("stop", "x"), ("minConfidence", 2)],
)
def test_a_bad_value_is_named_and_the_others_are_kept(name, value):
    layer = check_layer({name: value, "model": "tiny"}, "the editor")
    assert layer.problems == [f"Bad setting {name} = {value!r} in the editor. Set it to {ACCEPTED[name]}."]
    assert combine(layer) == Settings(model="tiny")


def test_a_mistyped_name_gets_the_nearest():
    assert "Did you mean contextTokens?" in check_layer({"context_tokens": 99}, "x").problems[0]


def test_every_setting_says_what_it_accepts():
    assert list(ACCEPTED) == [field.encode_name for field in msgspec.structs.fields(Settings)]


def test_stop_by_language():
    settings = combine(check_layer({"stop": {"python": ["#"], "*": ["//"]}}, "x"))
    assert (settings.stop_for("python"), settings.stop_for("c"), settings.stop_for()) == (("#",), ("//",), ("//",))


def test_config_saved_with_bom_and_crlf(config_file):
    config_file.write_bytes('\ufeffmodel = "モデル.gguf"\r\nthreads = 3\r\n'.encode())
    assert combine(read_config()) == Settings(model="モデル.gguf", threads=3)


@pytest.mark.parametrize("content", [b"model = tiny", 'model = "tiny"'.encode("utf-16")])
def test_unreadable_config_is_named(config_file, content):
    config_file.write_bytes(content)
    assert read_config().problems[0].startswith(f"Cannot read {config_file}")
