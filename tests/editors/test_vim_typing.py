"""Typing with the plugin, in Vim and Neovim in a terminal."""

import random
import re

import pytest

from bench.waiting import wait_until
from llm_ls.project.document import Document
from tests.editors.conftest import JAPANESE, LONG, eventually

BLOCK = ["    $a()", "    if b:", "", "    \tc()"]


def test_accepting_is_one_undo_step_repeats_and_uses_no_register(vim):
    registers = "map(split('\"0123456789abcxyz-=', '\\zs'), 'getreg(v:val, 1)')"
    vim.run("let @z = 'mine'", "let @\" = 'yanked'")
    before = vim.eval(registers)
    vim.type("itotal = ")
    vim.shows("total = sum(xs)")
    vim.holds("total = ")
    vim.press("Tab")
    vim.holds("total = sum(xs)")
    vim.escape()
    vim.type("u")
    vim.holds("total = ")
    vim.type("0.")
    vim.holds("total = sum(xs)total = ")
    assert vim.eval(registers) == before


def test_typing_along_shrinks_it_with_no_request_and_a_mismatch_removes_it(vim, server):
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    requests = server.requests()
    for typed in ("x = ", "x = s", "x = su"):
        vim.type(typed[-1])
        vim.holds(typed)
        vim.shows("x = sum(xs)")
    assert server.requests() == requests
    vim.type("q")
    vim.shows("x = suq")


@pytest.mark.parametrize(("keys", "line"), [(" s\t", "x = sum(xs)"), (" q\t", "x = q\t")])
def test_a_key_and_tab_in_one_burst(vim, keys, line):
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    vim.type(keys)
    vim.holds(line)


def test_a_block_is_literal_when_accepted_and_when_repeated(vim):
    vim.run(
        "setlocal autoindent expandtab shiftwidth=4 textwidth=9 comments=:$ formatoptions=tro", "iabbrev <buffer> b no"
    )
    vim.type("i    $")
    vim.shows("    $a()", "~")
    vim.ask()
    vim.shows("    $a()", "    if b:", "", "        c()")
    vim.press("Tab")
    vim.holds(*BLOCK)
    vim.escape()
    assert vim.eval("[&paste, &autoindent, &expandtab, &textwidth, &eventignore]") == [0, 1, 1, 9, ""]
    vim.run("call append('$', '')", "setlocal textwidth=0")
    vim.type("G.")
    vim.holds(*BLOCK, *BLOCK)


def test_accepting_lines_and_words(vim):
    vim.type("i    $\x07\x07")  # in one burst, so that the automatic request comes after the one by hand
    vim.shows("    $a()", "    if b:")
    for key, lines in [("C-Down", BLOCK[:1]), ("C-Right", [BLOCK[0], "    if"]), ("C-Down", BLOCK[:2]), ("Tab", BLOCK)]:
        vim.press(key)
        vim.holds(*lines)
        vim.shows("    $a()", "    if b:", "", "        c()")


@pytest.mark.parametrize(("keys", "rows"), [("\x1b", ["$"]), ("q", ["$q"]), ("\r", ["$", ""])])
def test_a_block_pushes_the_lines_below_down_and_lets_them_back(vim, keys, rows):
    below = [f"line{number}" for number in range(20)]
    vim.run(f"call setline(1, {['$', *below]})")
    vim.type("A\x07\x07")
    vim.shows("$a()", "    if b:", "", "        c()", *below[:9])
    vim.type(keys)
    vim.shows(*[*rows, *below][:13])


def test_a_word_ends_at_a_line_break(vim):
    vim.type("i$\x07\x07")
    vim.shows("$a()", "    if b:")
    vim.press("C-Right", "C-Right")
    vim.holds("$a()")


def test_a_block_between_braces(vim):
    vim.run("call setline(1, '{}')")
    vim.type("a\x07\x07")
    vim.shows("{" if vim.is_neovim else "{}", "  go();", "}")
    vim.press("Tab")
    vim.holds("{", "  go();", "}")


def test_an_earlier_block_selection_is_not_several_cursors(vim):
    vim.run("call setline(1, ['a', 'b'])")
    vim.type("\x16j")
    vim.escape()
    vim.type("ggccx =")
    vim.shows("x = sum(xs)")


def test_ghost_text_goes_when_a_plugin_moves_its_line(vim):
    vim.run("call setline(1, ['', 'last'])")
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    vim.run("call append(0, 'first')", "call deletebufline('', '$')")
    vim.type("q")
    vim.shows("first", "x =q")


def test_accepting_a_word_of_japanese(vim):
    vim.type("i🚀e\u0301@")
    eventually(lambda: JAPANESE in vim.screen()[0], True)
    vim.press("C-Right")
    vim.holds("🚀e\u0301@猫")
    vim.press("Tab")
    vim.holds(f"🚀e\u0301@{JAPANESE}")


def test_a_closer_stays_single_word_by_word(vim):
    vim.type("i猫 f()")
    vim.press("Left")
    vim.ask()
    for line in ("猫 f(a)", "猫 f(a,)", "猫 f(a, b)", "猫 f(a, b):"):
        vim.shows("猫 f(a, b):")
        vim.press("C-Right")
        vim.holds(line)


def test_every_word_leaves_the_line_balanced(vim):
    vim.type("in = abs(W)")
    vim.press("Left")
    vim.ask()
    for line in ("Width)", "Width())", "Width(rows))", "Width(rows))", "Width(rows)) +", "Width(rows)) + g"):
        vim.shows("n = abs(Width(rows)) + g(2)")
        vim.press("C-Right")
        vim.holds(f"n = abs({line}")
    vim.press("C-Right")
    vim.type("3")
    vim.holds("n = abs(Width(rows)) + g(3)")


def test_an_opened_block_gets_its_closer_and_typing_goes_on_inside(vim):
    vim.type("i  if ?")
    vim.shows("  if ? != nil {", "", "  }")
    vim.press("Tab")
    vim.type("0")
    vim.holds("  if ? != nil {", "    0", "  }")


def test_an_insert_with_a_block_in_it_repeats_whole(vim):
    vim.run("call setline(1, ['[]', '[]'])")
    vim.type("oif ?")
    vim.shows("[]", "if ? != nil {", "", "}")
    vim.type("\t0")
    eventually(lambda: vim.lines()[3:], ["}", "[]"])
    vim.escape()
    block = vim.lines()[1:4]
    assert block[1].strip() == "0"
    vim.type("G.")
    vim.holds("[]", *block, "[]", *block)
    vim.type("uggox\x1bj.")
    vim.holds("[]", "x", block[0], "x", *block[1:], "[]")


def test_a_repeated_block_closes_before_the_rest_of_the_line(vim):
    vim.run("inoremap <buffer> ( ()<C-G>U<Left>", 'inoremap <buffer> " ""<C-G>U<Left>')
    vim.type('iit("V')
    vim.ask()
    vim.shows('it("Valid", () => {', "  run([1]);")
    vim.press("C-Down", "C-Down")
    wait_until(lambda: "  run([1]);" in vim.lines())
    vim.escape()
    *block, last = vim.lines()
    vim.run("call append('$', 'end')")
    vim.type("G0.")
    vim.holds(*block, last, *block, f"{last}end")


@pytest.mark.parametrize("key", ["Tab", "C-Down"])
def test_a_block_inside_auto_pairs(vim, key):
    block = ['it("Valid", () => {', "  run([1]);", "  stop();", "});"]
    vim.type('iit("V")')
    vim.press("Left", "Left")
    vim.ask()
    vim.shows(*block)
    for lines in [block] if key == "Tab" else ([*block[:size], "});"] for size in (1, 2, 3)):
        vim.press(key)
        vim.holds(*lines)


@pytest.mark.parametrize("key", ["C-Right", "C-Down"])
def test_a_block_that_is_accepted_in_parts_ends_with_its_semicolon(vim, key):
    vim.run("setfiletype javascript", "inoremap <buffer> ( ()<C-G>U<Left>")
    vim.type("ireturn (R")
    vim.ask()
    wait_until(lambda: vim.screen()[1:3] == ["  <b>x</b>", ");"])
    while "</b>" not in str(lines := vim.lines()):
        vim.press(key)
        wait_until(lambda lines=lines: vim.lines() != lines)
    vim.holds("return (R", "  <b>x</b>", ");")


def test_a_branch_lands_at_its_own_indent(vim):
    vim.run("setlocal autoindent", "call setline(1, ['  if a:', '    b'])")
    vim.type("Goel")
    vim.shows("  if a:", "    b", "    else:")
    vim.press("Tab")
    vim.type("0")
    vim.holds("  if a:", "    b", "  else:0")


def test_the_alternative_that_is_cycled_to_is_finished_and_counted(vim):
    vim.type("iY")
    vim.ask()
    vim.shows("Yes:", "    one()")
    vim.press("C-g", "C-n")
    vim.shows("You:", "    two()")
    eventually(lambda: "2 of 2" in vim.screen()[-1], True)
    vim.press("Tab")
    vim.holds("You:", "    two()")
    eventually(lambda: "INSERT" in vim.screen()[-1], True)


def test_ghost_text_beside_a_matched_bracket_stays_grey(vim):
    vim.run("let w:mine = matchadd('MatchParen', '[()]')", "highlight MatchParen ctermbg=9 guibg=#ff0000")
    vim.type("i()")
    vim.press("Left")
    vim.ask()
    vim.shows("(a, b):")
    before_ghost = vim.screen(colours=True)[0].partition("a, b")[0].rpartition("(")[2]
    vim.run("call matchdelete(w:mine)")
    assert re.search(r"\x1b\[(?:0|49)m", before_ghost)  # the bracket's background has ended


def test_typing_along_through_an_auto_pair(vim, server):
    vim.run("inoremap <buffer> ( ()<C-G>U<Left>")
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    vim.type(" sum")
    vim.holds("x = sum")
    requests = server.requests()
    vim.type("(")
    vim.holds("x = sum()")
    vim.shows("x = sum(xs)")
    assert server.requests() == requests
    vim.press("Tab")
    vim.holds("x = sum(xs)")


def test_mid_line_after_tabs(vim):
    vim.run('call setline(1, "\\t\\tx  + 1")')
    vim.type("^a =")
    vim.shows(f"{' ' * 16}x = sum(xs)  + 1")
    vim.press("Tab")
    vim.holds("\t\tx = sum(xs)  + 1")


def test_text_that_looks_like_keys_stays_text(vim):
    vim.type("i!")
    eventually(lambda: vim.screen()[0].startswith("!<Esc>"), True)
    vim.press("Tab")
    vim.holds("!<Esc>|\\ 'q' \"é\"\t<CR>")


@pytest.mark.parametrize("wrap", ["wrap", "nowrap"])
def test_long_lines_show_in_full(vim, wrap):
    vim.run(f"setlocal {wrap}")
    vim.type("i%")
    vim.ask()
    eventually(lambda: "".join(vim.screen()[:-1]).replace(" ", "").rstrip("~"), f"%{LONG}{LONG}".replace(" ", ""))
    vim.press("Tab")
    vim.holds(f"%{LONG}", LONG)


def test_only_the_rows_on_screen_are_accepted(vim):
    vim.run("call setline(1, range(40))")
    vim.type("Go^")
    vim.ask()
    rows = ["^row0", *(f"row{number}" for number in range(1, 13))]
    vim.shows(*rows)
    vim.press("Tab")
    eventually(lambda: vim.lines()[40:], rows)
    vim.shows("row12", "row13")


@pytest.mark.parametrize("key", ["C-c", "Escape", "C-]", "Left", "BSpace"])
def test_what_removes_ghost_text(vim, key):
    vim.type("ix = ")
    vim.shows("x = sum(xs)")
    vim.press(key)
    vim.shows("x =")
    assert "llm_ls" not in vim.eval("maparg('<Tab>', 'i')")


def test_alternatives(vim):
    vim.type("i    $")
    vim.shows("    $a()", "~")
    for key, below in [("C-n", "    if b:"), ("C-n", "~"), ("C-p", "    if b:")]:
        vim.press("C-g", key)
        vim.shows("    $a()", below)


@pytest.mark.parametrize("mapping", ["inoremap <Tab> MINE", "inoremap <buffer> <Tab> MINE", "imap <expr> <Tab> 'MINE'"])
def test_tab_is_the_users_when_nothing_shows(vim, mapping):
    vim.run(mapping)
    vim.type("i\t x =")
    vim.shows("MINE x = sum(xs)")
    vim.press("Tab")
    vim.holds("MINE x = sum(xs)")
    vim.press("Tab")
    vim.holds("MINE x = sum(xs)MINE")


@pytest.mark.parametrize(("key", "line"), [("Tab", "os.pa_one"), ("C-j", "os.path_of_it()")])
def test_the_completion_menu_keeps_its_keys(vim, key, line):
    vim.run(
        "fun! Omni(start, _)\nreturn a:start ? 3 : ['pa_one', 'pa_two']\nendfun",
        "setlocal omnifunc=Omni",
        "set completeopt=menu,noselect",
        "inoremap <expr> <Tab> pumvisible() ? '<C-N>' : '<Tab>'",
    )
    vim.type("ios.pa")
    vim.shows("os.path_of_it()")
    vim.press("C-x", "C-o")
    eventually(lambda: "pa_one" in vim.screen()[1], True)
    vim.shows("os.path_of_it()")
    vim.press(key)
    vim.holds(line)


@pytest.mark.parametrize("selection", ["noselect", "noinsert"])
def test_tab_accepts_beside_a_menu_that_has_no_use_for_it(vim, selection):
    vim.run(
        "fun! Omni(start, _)\nreturn a:start ? 3 : ['pa_one', 'pa_two']\nendfun",
        "setlocal omnifunc=Omni",
        f"set completeopt=menu,{selection}",
    )
    vim.type("ios.pa")
    vim.shows("os.path_of_it()")
    vim.press("C-x", "C-o")
    eventually(lambda: "pa_one" in vim.screen()[1], True)
    vim.shows("os.path_of_it()")
    vim.press("Tab")
    vim.holds("os.path_of_it()")


def test_tab_jumps_in_a_snippet(vim):
    if not vim.is_neovim:
        vim.run(
            "call mkdir('autoload', 'p')",
            "call writefile(['fun vsnip#jumpable(_)', 'return exists(\"b:jump\")', 'endfun'], 'autoload/vsnip.vim')",
        )
        vim.run(
            "source autoload/vsnip.vim", "let b:jump = 1", "inoremap <buffer> <Tab> <End>", "call setline(1, '[ ]')"
        )
        vim.type("a")
    else:
        vim.run(
            "inoremap <Tab> <Cmd>lua vim.snippet.jump(1)<CR>",
            "inoremap <buffer> # <Cmd>lua vim.snippet.expand('[$1 ]$0')<CR>",
        )
        vim.type("i#")
    vim.holds("[ ]")
    vim.type("x =")
    vim.shows("[x = sum(xs) ]")
    vim.type("\t;")
    vim.holds("[x = ];")


def test_nothing_is_requested_or_inserted_during_a_macro(vim, server):
    requests = server.requests()
    vim.type("qqix =")
    vim.holds("x =")
    vim.ask()
    vim.press("Tab")
    vim.holds("x =\t")
    vim.escape()
    vim.type("q0@q")
    eventually(lambda: vim.lines()[0].count("x =\t"), 2)
    assert server.requests() == requests
    assert "sum" not in vim.lines()[0]


def test_the_servers_copy_follows_any_edit(vim, server):
    vim.run("file a\\ b猫.py", "call setline(1, range(30))")
    edits = [
        "3dd",
        "yyP",
        "J",
        "u",
        "u",
        "\x12",
        ">>",
        ":%s/1/a\\rb/e\r",
        "ggdG",
        ":g/2/m0\r",
        "Ax\ry\x1b",
        ":sort\r",
        "5Ihi\r\x1b",
    ]
    rng = random.Random(0)
    for _ in range(25):
        for edit in rng.sample(edits, 3):
            vim.run(str(rng.randint(1, len(vim.lines()))))
            vim.type(edit)
            vim.escape()
        requests = server.requests()
        vim.type("A")
        wait_until(lambda requests=requests: server.requests() > requests)
        vim.escape()
        sent = [m["params"] for m in server.sent("textDocument/didOpen", "textDocument/didChange")]
        own = [params for params in sent if "/a%20b" in params["textDocument"]["uri"]]
        opened, *changes = own[max(index for index, params in enumerate(own) if "contentChanges" not in params) :]
        copy = Document(opened["textDocument"]["text"])
        for (change,) in (params["contentChanges"] for params in changes):
            copy.replace(*(copy.point(**change["range"][end]) for end in ("start", "end")), change["text"])
        assert copy.after(copy.point(0, 0), 10**6) == "".join(f"{line}\n" for line in vim.lines())
    assert opened["textDocument"]["uri"].endswith("/a%20b%E7%8C%AB.py")


def test_a_key_sends_only_its_line(vim, server):
    vim.run("call setline(1, range(5000))")
    vim.type("ggA.")
    vim.shows("0.path_of_it()")
    vim.type("=")
    vim.shows("0.= sum(xs)")
    assert server.sent("textDocument/didChange")[-1]["params"]["contentChanges"][0]["text"] == "0.=\n"


def test_the_server_hears_of_a_dismissal_and_of_the_cursor(vim, server):
    vim.type("itotal =")
    vim.shows("total = sum(xs)")
    vim.press("C-]")
    vim.type(" s")
    wait_until(lambda: vim.run("LlmLs why") is not None and "dismissed" in vim.run("messages"))
    vim.shows("total = s")
    vim.escape()
    vim.type("0")
    name, at = vim.eval("bufname()"), {"line": 0, "character": 9}
    place = {"textDocument": {"uri": (vim.folder / name).as_uri()}, "position": at}
    place["visibleRange"] = {side: {"line": 0, "character": 0} for side in ("start", "end")}
    wait_until(lambda: place in [message["params"] for message in server.sent("llm/cursor")])


def test_the_server_hears_where_a_deletion_ends_and_what_is_on_screen(vim, server):
    vim.type("ia =")
    vim.shows("a = sum(xs)")
    vim.escape()
    vim.run("call setline(1, map(range(100), '\"line \" . v:val')) | 50")
    vim.type("A")
    vim.press("BSpace", "BSpace", "BSpace")
    top, bottom = ({"line": vim.eval(f"line('{name}')") - 1, "character": 0} for name in ("w0", "w$"))
    expected = {"position": {"line": 49, "character": 4}, "visibleRange": {"start": top, "end": bottom}}
    assert 0 < top["line"] < 49 <= bottom["line"]
    wait_until(lambda: any(message["params"].items() >= expected.items() for message in server.sent("llm/cursor")))
