"""What the model sees beside the text at the cursor."""

import asyncio

import pytest

from llm_ls.core.requests import AnchoredPrompt, ContextFile
from llm_ls.project.cells import among_cells
from llm_ls.project.document import Document, Point
from llm_ls.project.gate import ContextGate
from llm_ls.project.imports import imports_above
from llm_ls.project.secrets import is_secret
from llm_ls.project.workspace import Workspace
from llm_ls.suggest.selection import ContextSelection, select_context
from llm_ls.syntax.languages import language_id_of
from tests.ggufs import EOS, write_scripted
from tests.systems import needs_links
from tests.test_gate import git
from tests.test_prompts import FAMILIES, PIPED_PROMPT, UNPIPED_PROMPT, FullWindows
from tests.test_tokenizer import load

SHAPES = 'def area(width, height):\n    """Long words."""\n    return width * height\n\n\ndef other(zzz):\n    pass\n'


@pytest.fixture
def project(tmp_path):
    git(tmp_path, "init")

    class Project:
        root = tmp_path

        def write(self, path, text):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(text.encode())

        def document(self, path, text):
            document = Document(text, path, language_id_of(path))
            document.file = tmp_path / path
            return document

        def select(self, path, text, *others, exclude=(), old=None):
            document = self.document(path, text)
            opened = [document, *(self.document(*other) for other in others)]
            workspace = Workspace([tmp_path], documents={each.path: each for each in reversed(opened)})
            gate = ContextGate(exclude, workspace)
            return asyncio.run(
                select_context(document, document.point(999, 0), workspace, gate, 500, old or ContextSelection())
            )

        def paths(self, *arguments, **options):
            return [file.path for file in self.select(*arguments, **options).files]

    return Project()


def test_the_imports_of_a_file_with_long_lines_are_kept():
    document = Document("import os\nimport re\n" + f"{'x' * 200} = 1\n" * 400)
    assert imports_above(document, Point(399, 0)) == ("import os", "import re")
    assert imports_above(document, Point(0, 9)) == ("import os",)


def test_an_imported_definition_is_chosen_without_its_docstring_or_neighbours(project):
    project.write("pkg/shapes.py", "\ufeff" + SHAPES.replace("\n", "\r\n"))
    (file,) = project.select("pkg/main.py", "from .shapes import area\n").files
    assert file == ContextFile("pkg/shapes.py", "def area(width, height):\n    return width * height\n")


@pytest.mark.parametrize(
    ("path", "statement", "other", "text"),
    [
        ("src/p/a/m.py", "from p.shapes import (\n    area,\n)", "src/p/shapes.py", SHAPES),
        ("p/a/m.py", "from .. import shapes", "p/shapes.py", SHAPES),
        ("m.py", "import os, shapes", "shapes/__init__.py", SHAPES),
        ("a/m.ts", 'import {\n  area,\n} from "../shapes.js";', "shapes.ts", "export function area(w) {}"),
        ("m.js", "const shapes = require('./shapes');", "shapes/index.js", "function area(w) {}"),
        ("m.lua", 'local shapes = require("p.shapes")', "lua/p/shapes.lua", "function M.area(w) end"),
        ("src/m.c", '#include "shapes.h"', "include/shapes.h", "int area(int w);"),
    ],
)
def test_imports_are_found_in_the_workspace(project, path, statement, other, text):
    project.write(other, text)
    assert project.paths(path, f"{statement}\n\nx = area(") == [other]


@needs_links
def test_nothing_is_read_outside_the_workspace(project, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "shapes.py").write_text(SHAPES)
    (project.root / "shapes.py").symlink_to(outside)
    assert project.paths("m.py", f"from shapes import area\nfrom ..{outside.parent.name}.shapes import area\n") == []


def test_open_files_count_if_they_are_relevant_and_the_file_itself_never(project):
    others = [("a.py", SHAPES), ("b.py", "def unrelated(thing):\n    pass\n"), ("m.py", SHAPES), ("c.md", SHAPES)]
    assert project.paths("m.py", "x = area(", *others) == ["a.py"]


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "a/.env.local",
        "prod.env",
        "id_rsa",
        "a.PEM",
        ".aws/config",
        "client_secret_1-a.example.com.json",
        ".env_prod",
        "secrets/db.yaml",
        "a.tfstate.backup",
        ".env copy",
        "id_rsa (1)",
        "server copy 2.pem.bak",
        "secrets - Copy.yaml",
        "home/me/.config/llm-ls/api-key",
        ".vault-token",
        ".bash_history",
        ".psql_history",
        "fish/fish_history",
        "prod.dec.yaml",
        ".decrypted~prod.yaml",
        "/tmp/123456789/prod.yaml",
        "/var/folders/ab/cd/T/3141592653/prod.json",
        "/c:/Users/me/AppData/Local/Temp/27182818/prod.yaml",
        "/dev/shm/gopass-edit123/secret",
        "/dev/shm/pass.a1B2c3D4e5F6g/Xy12ab-mail.txt",
        "/tmp/pass.a1B2c3D4e5F6g/Xy12ab-mail.txt",
        "/var/tmp/secretsXXa1b2c3.yaml",
        "/tmp/wpa_supplicantXXa1b2c3.conf",
        "/var/tmp/shadow.XXa1b2c3",
        "/var/tmp/appq7Lm2xZp.conf",
        "/home/me/.ansible/tmp/ansible-local-123abc/tmpx1y2z3_4.yml",
        "/tmp/kubectl-edit-1234567890.yaml",
        "/tmp/oc-edit-ab12c.yaml",
        "/tmp/tmp.a1B2c3D4e5",
        "/tmp/bash-fc.a1B2c3",
    ],
)
def test_secrets_are_known_by_name(project, path):
    assert is_secret(Document("", path))
    assert project.paths("m.py", "area = ", (path, "area=fake-123")) == []


@pytest.mark.parametrize(
    "path",
    ["/tmp/scratch.py", "/tmp/project/a.py", "/tmp/tmpab12cd34/a.py", "/var/tmp/scratchpad.py", "/a/123456/b.py"],
)
def test_other_files_in_temporary_folders_are_no_secrets(path):
    assert not is_secret(Document("", path))


@pytest.mark.parametrize("module", ["secrets", "credentials", "my_secrets", "api_keys", "local_settings"])
def test_a_module_of_secrets_is_not_read(project, module):
    project.write(f"{module}.py", "WIFI = 'planted'\n")
    selection = project.select("m.py", f"from {module} import WIFI\nkey = ")
    assert (selection.files, selection.kept_out) == ((), ((f"{module}.py", "it holds secrets"),))


def test_a_file_is_masked_before_it_is_cut_into_snippets(project):
    text = "def area():\n" + "    width = 1\n" * 10 + '    password = (\n        "hunter2"\n    )\n'
    (file,) = project.select("m.py", "x = area(width, password, hunter2, MASKED", ("a.py", text)).files
    assert '"MASKED"' in file.text and "hunter2" not in file.text


@pytest.mark.parametrize(
    "path", ["secrets.py", "credentials.ts", "keyboard.c", ".env.example", "env.js", "secretary.json"]
)
def test_code_about_secrets_is_no_secret(path):
    assert not is_secret(Document("", path))


def test_ignored_and_excluded_files_and_keys_are_no_context(project):
    project.write(".gitignore", "\ufeffbuild/\r\n*.gen.py\r\n!keep.gen.py\r\n!\r\n")
    project.write("build/.gitignore", "!a.py\n")
    project.write(".git/info/exclude", "mine.py\n")
    project.write(".git/config", "[core]\n\texcludesFile = global\n")
    project.write("global", "local.py\n")
    git(project.root, "init", "build/clone")
    paths = ["local.py", "build/clone/a.py", "build/a.py", "a.gen.py", "keep.gen.py", "mine.py", "private/a.py"]
    others = [*((path, SHAPES) for path in paths), ("k.py", SHAPES + "-----BEGIN RSA PRIVATE KEY-----")]
    assert project.paths("m.py", "x = area(", *others, exclude=["private/"]) == ["keep.gen.py"]


def test_the_choice_changes_only_when_it_is_outdated(project):
    old = project.select("m.py", "x = area(", ("a.py", SHAPES))
    assert project.select("m.py", "x = area(width, zzz)\ny = ", ("a.py", f"\n\n{SHAPES}"), old=old) is old
    new = project.select("m.py", "x = area(", ("a.py", SHAPES.replace("height", "depth")), old=old)
    assert "depth" in new.files[0].text


def prompt_text(tmp_path, family, gap, budget=999):
    write_scripted(path := tmp_path / "m.gguf", **FAMILIES[family][0])
    tokenizer = load(path)
    prompt = FullWindows(tokenizer, budget, 999).prompt(gap)
    return (tokenizer.decode(prompt.tokens) + prompt.healing_bytes).decode()


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        ("Qwen", f"<|repo_name|>project\n<|file_sep|>b.py\nB\n<|file_sep|>a.py\n{PIPED_PROMPT}"),
        ("StarCoder2", "<repo_name>project<file_sep>b.py\nB\n<file_sep><fim_prefix>a.py\nP<fim_suffix>S<fim_middle>"),
        ("Granite", f"<filename>b.py\nB\n<filename>a.py\n{UNPIPED_PROMPT}"),
        ("CodeGemma", f"{EOS}b.py\nB\n<|file_separator|><|fim_prefix|># a.py\nP<|fim_suffix|>S<|fim_middle|>"),
        ("DeepSeek-Coder", f"{EOS}<｜fim▁begin｜># b.py\nB\n# a.py\nP<｜fim▁hole｜>S<｜fim▁end｜>"),
        ("Codestral", f"{EOS}[SUFFIX]S[PREFIX]+++++ b.py\nB\n +++++ a.py\nP"),
    ],
)
def test_each_family_gets_its_multi_file_format(tmp_path, family, expected):
    assert (
        prompt_text(tmp_path, family, AnchoredPrompt("P", "S", "", "a.py", "#", (), (ContextFile("b.py", "B\n"),)))
        == expected
    )


def test_imports_are_added_only_once_they_have_left_the_window(tmp_path):
    for lines, first in ((3, "import os\nx"), (300, "import os\n\nx")):
        gap = AnchoredPrompt("import os\n" + "x = 1\n" * lines, "", "y", "a.py", "#", ("import os",))
        text = prompt_text(tmp_path, "Qwen", gap, 400)
        assert f"<|fim_prefix|>{first}" in text
        assert text.count("import os") == 1


def test_cells_are_prefix_and_suffix():
    cells = [Document(text, language=kind) for text, kind in [("Title\n\nText", "markdown"), ("r = 2", "python")]]
    cells += [cell := Document("area = ", language="python"), Document("print(area)", language="python")]
    cell.cells = cells
    whole, cursor = among_cells(cell, Point(0, 7))
    assert whole.before(cursor, 99) == "# Title\n#\n# Text\n\nr = 2\n\narea = "
    assert whole.after(cursor, 99) == "\n\nprint(area)"


def test_other_cells_are_masked():
    cells = [Document('password = "hunter2"', language="python"), Document("x = ", language="python")]
    cells[1].cells = cells
    assert among_cells(cells[1], Point(0, 4))[0].text() == 'password = "MASKED"\n\nx = '


GO = "package p\n\nfunc Other(zzz int) {\n}\n\nfunc (s *Shape) Area(width int) int {\n\treturn 1\n}\n"


def defined_at(project, text, *places, **options):
    document = project.document("m.go", text)
    document.definitions = [(project.root / path, line) for path, line in places]
    workspace = Workspace([project.root], documents={"m.go": document})
    gate, old = ContextGate(options.get("exclude", ()), workspace), options.get("old", ContextSelection())
    return asyncio.run(select_context(document, document.point(999, 0), workspace, gate, 500, old))


def test_a_definition_from_the_language_server_is_context(project):
    project.write("shapes.go", GO)
    assert defined_at(project, "x := s.Area(").files == ()
    (file,) = defined_at(project, "x := s.Area(", ("shapes.go", 5)).files
    assert file == ContextFile("shapes.go", "func (s *Shape) Area(width int) int {\n\treturn 1\n}\n")


def test_such_a_definition_passes_the_same_gate_and_stays_in_the_workspace(project, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "shapes.go").write_text(GO)
    for path in ("ignored.go", "private/shapes.go", ".env"):
        project.write(path, GO)
    project.write(".gitignore", "ignored.go\n")
    paths = ("ignored.go", "private/shapes.go", ".env", outside, f"../{outside.parent.name}/shapes.go", "gone.go")
    assert defined_at(project, "x := s.Area(", *((path, 5) for path in paths), exclude=["private"]).files == ()


def test_the_function_being_called_joins_snippets_that_are_otherwise_good_enough(project):
    project.write("shapes.go", GO + "".join(f"func Near{n}(nearby int) {{\n}}\n" for n in range(8)))
    text = "".join(f"Near{n}(nearby)\n" for n in range(8))
    old = defined_at(project, text, *(("shapes.go", 8 + 2 * n) for n in range(8)))
    assert "Area" not in old.files[0].text
    assert "Area" in defined_at(project, f"{text}s.Area(", ("shapes.go", 8), old=old).files[0].text


def last_prompt(editor, marked):
    editor.ghost(marked)
    return editor.client.request("llm/lastPrompt")["text"]


def test_the_last_edit_and_the_deleted_text_are_shown_once_and_then_stay(scripted):
    editor, rest = scripted(["=", " 1"], settings={"workAhead": False}), "\n" + "pass\n" * 12
    editor.open("a.py", f"one = old(1){rest}two = old(2)\n")
    editor.edit(f"one = new(1){rest}two = old(2)\n")
    head = f"one = new(1){rest}two = "
    assert "\n# - one = old(1)\n# + one = new(1)\n# - two = old(2)\npass\n" in last_prompt(editor, f"{head}‸\n")
    for typed in ("o", "ol", "old(", "old(3"):
        assert last_prompt(editor, f"{head}{typed}‸\n").count("# - ") == 2
    assert editor.last()["usage"]["evaluatedTokens"] <= 3


def test_edits_in_another_file_and_pastes_are_not_shown(scripted):
    editor = scripted(["=", " 1"], settings={"workAhead": False})
    editor.open("private.py", "key = old\n")
    editor.edit("key = new\n")
    editor.open("a.py", "a = 1\nb = 2\n\n\n\nc\n")
    editor.edit("a = 3\nb = 4\n\n\n\nc\n")
    assert "# - " not in last_prompt(editor, "a = 3\nb = 4\n\n\n\nc ‸\n")
