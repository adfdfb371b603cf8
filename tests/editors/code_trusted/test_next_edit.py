"""Next edits in VS Code."""

import pytest
from playwright.sync_api import expect

from tests.editors.code import drawn
from tests.editors.code_trusted.offers import hint, retype, tab_at, take, whole_hint
from tests.editors.conftest import AFTER_TAB, BEFORE_TAB, eventually

RENAME = "def f(size):\n    a = size + 1\n    b = 2\n    return size\n"
FILES = {
    "area.py": BEFORE_TAB,
    "undo.py": RENAME,
    "caller.py": "x = 1\ny = volume(1)\n",
    "solids.py": "def volume(side):\n    pass\n",
    "shop/__init__.py": "",
    "shop/prices.py": "def net(price):\n    return price\n",
    "shop/cart.py": '\ufefffrom shop.prices import net\r\n\r\ntotal = len("é😀") + net(1)\r\n',
    "shop/till (2).py": "from shop import prices\n\nchange = prices.net(2)\n",
    "shop/stock.py": "def tally(rows):\n    return rows\n\n\nfirst = tally([])\n",
    "shop/audit.py": "from shop.stock import tally\n\none = tally([1])\ntwo = tally([2])\n",
    "shop/report.py": "from shop.stock import tally\n\nthree = tally([3])\n",
    "shop/tax.py": "def levy(price):\n    return price\n",
    "shop/bill.py": "from shop import tax\n\ndue = tax.levy(1)\n",
    "shop/duty.py": "def toll(price):\n    return price\n",
    "shop/gate.py": "from shop import duty\n\ndue = duty.toll(1)\n",
    "web/unit.ts": "export class Unit {\n  weigh() {}\n}\nexport const unit = new Unit();\n",
    "web/scale.ts": 'import { unit } from "./unit";\nunit.weigh();\n',
    "digest.py": "import os\n\n" + "os.sync()\n" * 60,
}


@pytest.fixture
def code(trusted):
    yield trusted
    trusted.close_all()


def test_three_changes_are_finished_by_tab(code):
    code.open("area.py")
    retype(code, 1, 9, 4, "edge")
    take(code, 3, 4)
    eventually(lambda: code.rows()[3], '    print("side", edge)')
    retype(code, 2, 4, 5, "log.info")
    take(code, 4, 8)
    eventually(lambda: code.rows()[7], 'log.info("between")')
    retype(code, 1, 13, 0, ", unit")
    take(code, 7, 9)
    code.holds(AFTER_TAB)


def test_each_undo_takes_back_one_edit_and_offers_nothing(code):
    code.open("undo.py")
    retype(code, 1, 6, 4, "k2")
    eventually(lambda: (hint(code), "k2" in drawn(code)), ("Tab: go to line 2", True))
    take(code, 2, 4)
    code.holds(RENAME.replace("size", "k2"))
    code.press("Control+z")
    code.holds(RENAME.replace("size", "k2", 2))
    eventually(lambda: drawn(code), [])


def test_tab_goes_to_another_open_file(code):
    code.open("caller.py")
    code.open("solids.py")
    retype(code, 1, 4, 6, "room")
    tab_at(code, "go to caller.py:2", "apply")
    code.shows("x = 1", "y = room(1)", "")


def on_disk(code, *names):
    return [(code.folder / "project" / name).read_bytes().decode() for name in names]


def dirty_tabs(code):
    return sorted(code.page.locator(".tab.dirty").evaluate_all("tabs => tabs.map(tab => tab.dataset.resourceName)"))


def test_tab_goes_through_a_restored_tab_and_an_unopened_file_and_saves_nothing(code):
    names = ["shop/prices.py", "shop/cart.py", "shop/till (2).py"]
    code.open("cart.py")
    code.open("prices.py")
    opened = len(code.opened())
    with code.page.expect_navigation():
        code.pick(">Developer: Reload Window")
    eventually(lambda: [uri.rpartition("/")[2] for uri in code.opened()[opened:]], ["prices.py"])
    code.page.locator(".editor-group-container .view-lines").click()
    retype(code, 1, 4, 3, "gross2")
    eventually(lambda: whole_hint(code), "Tab: go to cart.py:1 · 3 left · Alt+Enter: apply all")
    tab_at(code, "go to cart.py:1", "apply", "go to line 3", "apply", "go to till (2).py:3", "apply")
    eventually(lambda: dirty_tabs(code), ["cart.py", "prices.py", "till (2).py"])
    assert on_disk(code, *names) == [FILES[name] for name in names]
    code.pick(">File: Save All")
    eventually(lambda: on_disk(code, *names), [FILES[name].replace("net", "gross2") for name in names])


def test_one_key_makes_all_the_rest_as_one_undo_step_in_each_file(code):
    names = ["shop/audit.py", "shop/report.py", "shop/stock.py"]
    code.open("stock.py")
    retype(code, 1, 4, 5, "count2")
    eventually(lambda: whole_hint(code), "Tab: go to line 5 · 6 left · Alt+Enter: apply all")
    code.press("Alt+Enter")
    expect(code.page.locator(".statusbar-item", has_text="Made 6 edits in 3 files.")).to_be_visible()
    eventually(lambda: dirty_tabs(code), ["audit.py", "report.py", "stock.py"])
    assert on_disk(code, *names) == [FILES[name] for name in names]
    code.pick(">File: Save All")
    eventually(lambda: on_disk(code, *names), [FILES[name].replace("tally", "count2") for name in names])
    code.page.locator(".tab", has_text="audit.py").click()
    eventually(lambda: code.rows()[2:3], ["one = count2([1])"])
    code.press("Control+z")
    code.shows(*FILES["shop/audit.py"].split("\n"))
    assert dirty_tabs(code) == ["audit.py"]


def test_a_file_that_changed_on_disk_after_the_offer_gets_a_new_one(code):
    code.open("tax.py")
    retype(code, 1, 4, 4, "duty2")
    eventually(lambda: hint(code), "Tab: go to bill.py:3")
    code.file = code.folder / "project/shop/bill.py"
    code.file.write_text(changed := "from shop import tax\n\nfree = 'no levy'\ndue = tax.levy(1)\n")
    tab_at(code, "go to bill.py:3", "go to line 4", "apply")
    code.holds(changed.replace("tax.levy", "tax.duty2"))


def test_a_file_that_the_user_opens_has_its_offer(code):
    code.open("duty.py")
    retype(code, 1, 4, 4, "k2")
    eventually(lambda: hint(code), "Tab: go to gate.py:3")
    code.open("gate.py")
    eventually(lambda: hint(code), "End, then Tab: go to line 3")


def test_a_method_in_an_unopened_file_that_the_language_server_is_asked_about(code):
    code.open("unit.ts")
    retype(code, 2, 2, 5, "heft2")
    eventually(lambda: hint(code), "Tab: go to scale.ts:2")
    assert not any(uri.endswith("scale.ts") for uri in code.opened())
    tab_at(code, "go to scale.ts:2", "apply")
    code.shows('import { unit } from "./unit";', "unit.heft2();", "")


def test_one_tab_adds_an_import_and_the_cursor_and_the_view_stay(code):
    def top_of_cursor():
        return code.page.locator(".monaco-editor.focused .cursor").bounding_box()["y"]

    code.open("digest.py")
    code.press("Control+End")
    code.type("key = hashlib.sha256(b'') + 1")
    eventually(lambda: hint(code), "Tab: import hashlib")
    top = top_of_cursor()
    code.press("Tab")
    expect(code.page.locator('[id="status.editor.selection"]')).to_contain_text("Ln 64,")
    code.type("0")
    code.holds(f"import hashlib\n{FILES['digest.py']}key = hashlib.sha256(b'') + 10")
    eventually(top_of_cursor, top)
