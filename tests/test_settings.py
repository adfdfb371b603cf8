import pytest

from llm_ls.core.config import check_layer, combine, read_config, write_config
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import ACCEPTED, Settings
from llm_ls.models.sources import locate
from scripts import generate
from tests.systems import needs_links, set_home


def test_stronger_layers_win_and_null_means_unset():
    weak = check_layer({"model": "a", "threads": 2, "anchor": "cursor"}, "file")
    strong = check_layer({"model": "b", "threads": None}, "editor")
    assert combine(weak, strong) == Settings(model="b", threads=2, anchor="cursor")


@pytest.mark.parametrize(
    ("name", "value"),
    [("threads", 0), ("threads", "2"), ("anchor", "word"), ("stop", [""]), ("stop", "x"), ("minConfidence", 2)],
)
def test_a_bad_value_is_named_and_the_others_are_kept(name, value):
    layer = check_layer({name: value, "model": "mine"}, "the editor")
    assert [each.message for each in layer.problems] == [
        f"Bad setting {name} = {value!r} in the editor. Set it to {ACCEPTED[name]}."
    ]
    assert combine(layer) == Settings(model="mine")


@pytest.mark.parametrize(
    ("values", "meant"),
    [
        ({"context_tokens": 99}, "contextTokens"),
        ({"MODEL": "mine"}, "model"),
        ({"remote": {"uri": "http://a"}}, "remote.url"),
        ({"notebook": {"options": {"temprature": 1}}}, "temperature"),
    ],
)
def test_a_mistyped_name_gets_the_nearest(values, meant):
    assert f"Did you mean {meant}?" in check_layer(values, "x").problems[0].message


def test_the_manual_and_the_extension_are_generated_from_the_code():
    assert generate.manual() == generate.MANUAL.read_text("utf-8"), "run python -m scripts.generate"
    assert generate.manifest() == generate.MANIFEST.read_text("utf-8")
    assert generate.vim_switches() == generate.VIM_SWITCHES.read_text("utf-8")


def test_stop_by_language():
    settings = combine(check_layer({"stop": {"python": ["#"], "*": ["//"]}}, "x"))
    assert (settings.stop_for("python"), settings.stop_for("c"), settings.stop_for()) == (("#",), ("//",), ("//",))


def test_config_saved_with_bom_and_crlf(config_file):
    config_file.write_bytes('\ufeffmodel = "モデル.gguf"\r\nthreads = 3\r\n'.encode())
    assert combine(read_config()) == Settings(model="モデル.gguf", threads=3)


@pytest.mark.parametrize("content", [b"model = mine", 'model = "mine"'.encode("utf-16")])
def test_unreadable_config_is_named(config_file, content):
    config_file.write_bytes(content)
    assert read_config().problems[0].message.startswith(f"Cannot read {config_file}")


@pytest.mark.parametrize("path", [r"C:\models\m.gguf", r"C:\Users\me\m.gguf", r"D:\new\tiny.gguf"])
def test_a_windows_path_works_in_single_quotes_and_is_explained_in_double(config_file, path):
    config_file.write_text(f"model = '{path}'")
    assert combine(read_config()).model == path
    config_file.write_text(f'model = "{path}"')
    layer = read_config()
    if not (problems := [each.message for each in layer.problems]):  # its escapes happen to be TOML's
        with pytest.raises(LlmLsError) as refusal:
            locate(combine(layer).model)
        problems = [str(refusal.value)]
    assert "single quotes" in problems[0]


def test_a_path_from_home(tmp_path, monkeypatch):
    set_home(monkeypatch, tmp_path)
    (tmp_path / "m.gguf").touch()
    assert locate("~/m.gguf") == tmp_path / "m.gguf"
    for name in ("~nobody-at-all/m.gguf", "m\0.gguf", "m" * 5000):
        with pytest.raises(LlmLsError, match="does not exist"):
            locate(name)


@needs_links
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", 'model = "b"\n'),
        ("\ufeff# é\r\nmodel = 'a'  # mine\r\nthreads = 2\r\n", "\ufeff# é\r\nmodel = 'b'  # mine\r\nthreads = 2\r\n"),
        ("[stop]\nc = [';']\n", "model = \"b\"\n\n[stop]\nc = [';']\n"),
    ],
)
def test_saving_a_setting_keeps_the_rest_of_the_file_and_a_link_to_it(config_file, tmp_path, old, new):
    (real := tmp_path / "dotfile").write_bytes(old.encode())
    config_file.symlink_to(real)
    write_config({"model": "b"})
    assert config_file.is_symlink() and real.read_bytes().decode() == new


@pytest.mark.parametrize("old", ["", "[notebook]\ncontextTokens = 99\n", "notebook.contextTokens = 99"])
def test_saving_a_setting_in_a_section(config_file, old):
    config_file.write_text(old)
    write_config({"model": "a", "notebook.model": "b"})
    assert combine(read_config()) == Settings("a", notebook_model="b", notebook_context_tokens=99 if old else None)


def test_a_broken_file_is_not_overwritten(config_file):
    config_file.write_text("model = mine")
    with pytest.raises(LlmLsError, match="Cannot save"):
        write_config({"model": "b"})
    assert config_file.read_text() == "model = mine"
