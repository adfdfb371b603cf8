"""Each case is a project. In its first file, «this» is typed, and Tab makes ⟦old→new⟧ of it, or adds ⟦this⟧."""

# ruff: noqa: E501

GO_MOD = {"go.mod": "module example.com/shop\n\nrequire (\n\tgithub.com/google/uuid v1.6.0\n)\n"}
CARGO = {"Cargo.toml": '[package]\nname = "shop"\n\n[dependencies]\nregex = "1"\n'}
PACKAGE = {"shop/__init__.py": "", "shop/tax.py": "def add_tax(price):\n    return price\n"}
TAX = {"src/tax.ts": "export function addTax(n: number) {\n  return n\n}\nexport interface Rate {}\n"}

IMPORTS = {
    "a standard module, in its sorted place": {
        "a.py": "import base64\n⟦import hashlib\n⟧import os\n\nimport flask\n\n«key = hashlib.sha256(b'')»\n"
    },
    "below a shebang, a docstring and __future__": {
        "a.py": '#!/bin/python\n"""Doc."""\nfrom __future__ import annotations\n⟦\nfrom pathlib import Path\n⟧\n«p = Path()»\n'
    },
    "a first import, below the docstring": {"a.py": '"""Doc."""\n\n⟦import json\n\n⟧«json.dumps(1)»\n'},
    "a first import, above a comment that is the code's": {"a.py": "⟦import re\n\n⟧# Why.\n«re.compile('')»\n"},
    "other scripts": {"a.py": "# Größe 😀\n\n⟦import re\n\n⟧«größe = re.compile('😀')»\n"},
    "the class, by its member": {"a.py": "⟦from datetime import datetime\n\n⟧«t = datetime.now()»\n"},
    "the module, by its member": {"a.py": "⟦import datetime\n\n⟧«t = datetime.timedelta(1)»\n"},
    "a submodule": {"a.py": "⟦import urllib.parse\n\n⟧«urllib.parse.quote('')»\n"},
    "merged into a line": {"a.py": "from collections import Counter, ⟦defaultdict, ⟧deque\n\n«d = defaultdict(int)»\n"},
    "merged into a group": {"a.py": "from typing import (\n    Any,\n⟦    Final,\n⟧    cast,\n)\n\n«d: Final = 1»\n"},
    "one name a line": {
        "a.py": "from typing import Any\n⟦from typing import Final\n⟧from typing import cast\n\n«d: Final = 1»\n"
    },
    "an alias that another file has": {
        "a.py": "⟦import numpy as np\n\n⟧«np.zeros(3)»\n",
        "b.py": "import numpy as np\n",
    },
    "a helper, relatively": {
        "shop/cart.py": "import os\n\nfrom .money import Money\n⟦from .tax import add_tax\n⟧\n«total = add_tax(1)»\n",
        "shop/money.py": "class Money: ...\n",
        **PACKAGE,
    },
    "a helper, absolutely": {
        "shop/cart.py": "from shop.money import Money\n⟦from shop.tax import add_tax\n⟧\n«total = add_tax(1)»\n",
        "shop/money.py": "class Money: ...\n",
        **PACKAGE,
    },
    "a module of the project": {"shop/cart.py": "⟦from . import tax\n\n⟧«total = tax.add_tax(1)»\n", **PACKAGE},
    "through the package": {
        "tests/test_a.py": "⟦from shop import add_tax\n\n⟧«add_tax(1)»\n",
        **PACKAGE,
        "shop/__init__.py": "from .tax import add_tax\n",
    },
    "for the type checker, where it would close a cycle": {
        "shop/a.py": "import typing\n\nif typing.TYPE_CHECKING:\n    import os\n⟦\n    from .b import Basket\n⟧\n«b: 'Basket' = 1»\n",
        "shop/b.py": "from .a import b\nclass Basket: ...\n",
        **PACKAGE,
    },
    "the project's quotes and endings": {
        "src/a.ts": "import { b } from './b.js'\n⟦import { addTax } from './tax.js'\n⟧\n«addTax(b)»\n",
        "src/b.ts": "export const b = 1\n",
        **TAX,
    },
    "below a directive, as the neighbours write": {
        "src/a.tsx": '"use client";\n\n⟦import {addTax} from "./tax";\n\n⟧«addTax(1);»\n',
        "src/b.ts": 'import {x} from "y";\n',
        **TAX,
    },
    "a type": {
        "src/a.ts": "import type { B } from 'b'\n⟦import type { Rate } from './tax'\n⟧\n«let r: Rate[]»\n",
        **TAX,
    },
    "beside a default": {
        "a.jsx": "import React⟦, { useState }⟧ from 'react'\n\n«const [a] = useState(0)»\n",
        "package.json": '{"dependencies": {"react": "19"}}',
    },
    "a component, by the project's alias": {
        "src/pages/a.tsx": "import { addTax } from '@/tax'\n⟦import Button from '@/ui/Button'\n⟧\n«const a = <Button />»\n",
        "src/ui/Button.tsx": "export default function Button() {}\n",
        "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
        **TAX,
    },
    "another package, by its name": {
        "app/a.ts": "import { b } from 'b'\n⟦import { addTax } from 'tax'\n⟧\n«addTax(b)»\n",
        "tax/package.json": '{"name": "tax"}',
        "tax/src/index.ts": "export * from './add'\n",
        "tax/src/add.ts": "export function addTax() {}\n",
    },
    "from a standard module that is in use": {"a.py": "from logging import ⟦NullHandler, ⟧info\n\n«NullHandler()»\n"},
    "a module that is a function": {
        "a.js": "const os = require('os')\n⟦const addTax = require('./tax')\n⟧\n«addTax(1)»\n",
        "tax.js": "function addTax() {}\nmodule.exports = addTax\n",
    },
    "require": {"a.js": "const fs = require('fs');\n⟦const path = require('path');\n⟧\n«path.join('a');»\n"},
    "a group is made": {
        "a.go": 'package a\n\nimport ⟦"os"→(\n\t"fmt"\n\t"os"\n)⟧\n\nfunc f() {\n\t«fmt.Println(os.Args)»\n}\n'
    },
    "the package that has the member": {"a.go": 'package a\n\n⟦import "math/rand"\n\n⟧«var n = rand.Intn(3)»\n'},
    "the package that is meant": {"a.go": 'package a\n\n⟦import "crypto/rand"\n\n⟧«var n, _ = rand.Read(nil)»\n'},
    "a package of the module": {
        "a.go": 'package a\n\nimport (\n\t"os"\n⟦\n\t"example.com/shop/tax"\n⟧)\n\n«var n = tax.Add(os.Args)»\n',
        "tax/tax.go": "package tax\n\nfunc Add() {}\n",
        **GO_MOD,
    },
    "a requirement": {"a.go": 'package a\n\n⟦import "github.com/google/uuid"\n\n⟧«var n = uuid.New()»\n', **GO_MOD},
    "braces are made": {"src/lib.rs": "use std::path::⟦Path→{Path, PathBuf}⟧;\n\n«fn f(p: PathBuf) {}»\n"},
    "into a tree": {"src/lib.rs": "use std::{⟦collections::HashMap, ⟧fs, io::Read};\n\n«type A = HashMap<u8, u8>;»\n"},
    "from where it is public": {
        "src/a.rs": "use crate::b::B;\n⟦use crate::tax::Rate;\n⟧\n«fn f(r: Rate) {}»\n",
        "src/b.rs": "use crate::tax::Rate;\npub struct B;\n",
        "src/tax.rs": "pub struct Rate;\n",
        "src/lib.rs": "mod a;\nmod b;\nmod tax;\n",
        **CARGO,
    },
    "in the tests' own module": {
        "src/lib.rs": "mod tests {\n⟦    use std::fs;\n\n⟧    use super::*;\n    fn f() {\n        «fs::read(1);»\n    }\n}\n"
    },
}

SLIPS = {
    "swapped": {"a.py": "def f(mimetype):\n    «return ⟦mimteype→mimetype⟧.strip()»\n"},
    "left out": {"a.ts": "function f(headers) {\n  «return ⟦heders→headers⟧.get(1)»\n}\n"},
    "case": {"a.go": "package a\n\nfunc f(userID int) {\n\t«print(⟦userId→userID⟧)»\n}\n"},
    "a sibling's": {
        "a.go": "package a\n\n«var a = ⟦newBaskte→newBasket⟧()»\n",
        "b.go": "package a\nfunc newBasket() {}\n",
    },
    "added": {"a.rs": "fn f(count: u8) {\n    «g(⟦couunt→count⟧);»\n}\n"},
    "replaced": {"a.c": "int f(int length) {\n  «return ⟦lenfth→length⟧;»\n}\n"},
    "Java": {"A.java": "class A {\n  int f(int length) {\n    «return ⟦lenght→length⟧;»\n  }\n}\n"},
    "C#": {"A.cs": "class A\n{\n  int F(int length) {\n    «return ⟦lenght→length⟧;»\n  }\n}\n"},
    "Lua": {"a.lua": "local length = 1\n«print(⟦lenght→length⟧)»\n"},
    "PHP": {"a.php": "<?php\nfunction f($length) {\n  «return $⟦lenght→length⟧;»\n}\n"},
    "Ruby": {"a.rb": "def f(length)\n  «puts(⟦lenght→length⟧)»\nend\n"},
    "shell": {"a.sh": 'length=1\n«echo "$⟦lenght→length⟧"»\n'},
    "self": {
        "a.py": "class B:\n    def __init__(self):\n        self.total = 1\nclass A(B):\n    def f(self):\n        «g(self.⟦totla→total⟧)»\n"
    },
    "this": {"a.ts": "class A {\n  total = 1\n  f() {\n    «g(this.⟦totla→total⟧)»\n  }\n}\n"},
    "a field": {
        "a.rs": "struct A { total: u8 }\nimpl A {\n    fn f(&self) {\n        «g(self.⟦totla→total⟧);»\n    }\n}\n"
    },
}

QUIET = {
    "a parameter": {"a.py": "def f(json):\n    «json.dumps(1)»\n"},
    "a comment and a string": {"a.py": "«a = 'json.dumps(1)'  # json.dumps(1)»\n"},
    "a variable that is called like a module": {"a.py": "«a = code.strip() + token.value + email.lower()»\n"},
    "still being typed": {"a.py": "«a = Path»\n"},
    "a library's star": {"a.py": "from lib import *\n«a = Path()»\n"},
    "two definitions": {"a.py": "«a = add_tax(1)»\n", "b.py": "def add_tax(): ...\n", "c.py": "def add_tax(): ...\n"},
    "test code": {
        "shop/a.py": "«a = make_cart()»\n",
        "tests/helpers.py": "def make_cart(): ...\n",
        "tests/test_a.py": "from helpers import make_cart\n",
        **PACKAGE,
    },
    "a package's list of modules": {
        "shop/__init__.py": "«__all__ = ['tax']»\n",
        "shop/tax.py": "",
        "b.py": "from shop import tax\n",
    },
    "a cycle": {"a.py": "b = 1\n«a = add_tax(1)»\n", "tax.py": "from a import b\ndef add_tax(): ...\n"},
    "an import that a rename left behind": {
        "a.py": "«a = add_vat(1)»\n",
        "b.py": "from shop.tax import add_vat\n",
        **PACKAGE,
    },
    "a global": {"a.ts": "«new Request('a')»\n", "b.ts": "export class Request {}\n"},
    "a test runner's global": {
        "a.test.ts": "«expect(1)»\n",
        "b.test.ts": "import { expect } from 'chai'\n",
        "c.test.ts": "expect(1)\n",
    },
    "not exported": {"a.ts": "«addTax(1)»\n", "b.ts": "function addTax() {}\n"},
    "a sibling's variable": {"a.go": "package a\n\n«var a = log.Println»\n", "b.go": "package a\nvar log = 1\n"},
    "two packages with the member": {"a.go": "package a\n\n«var a = template.New(1)»\n"},
    "another module's internals": {
        "a.go": "package a\n\n«var a = tax.Add()»\n",
        "b/internal/tax/tax.go": "package tax\nfunc Add() {}\n",
        **GO_MOD,
    },
    "a crate": {"src/lib.rs": "«type A = regex::Regex;»\n", "src/b.rs": "use other::regex;\n", **CARGO},
    "a condition": {"src/lib.rs": "«const A: bool = cfg!(unix);»\n", "src/b.rs": "use std::os::unix;\n"},
    "two names as near": {"a.py": "def f(header, heater):\n    «g(heaer)»\n"},
    "a short name": {"a.py": "def f(cart):\n    «g(card)»\n"},
    "a plural": {"a.py": "def f(headers):\n    «g(header)»\n"},
    "a twin": {"a.py": "def get_size(): ...\n«set_size(1)»\n"},
    "an instance": {"a.py": "class Basket: ...\n«g(basket)»\n"},
    "being defined": {"a.py": "mimetype = 1\n«mimteype = 2»\n"},
    "a beginning": {"a.py": "mimetype = 1\n«a = mimetyp»\n"},
    "out of scope": {"a.py": "def f(mimetype): ...\n«g(mimteype)»\n"},
    "another file's word": {"a.js": "let length\n«g(lenght)»\n", "b.js": "window.lenght = 1\n"},
    "a base that is elsewhere": {"a.py": "class A(B):\n    total = 1\n    def f(self):\n        «g(self.totla)»\n"},
    "a new member": {"a.py": "class A:\n    total = 1\n    def f(self):\n        «self.totla = 1»\n"},
    "an inherited field": {"A.java": "class A\n    extends B {\n  int f(int length) {\n    «return lenght;»\n  }\n}\n"},
}
