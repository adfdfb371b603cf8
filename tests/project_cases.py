"""Changes that span files. The user retypes ⟦old→new⟧, and Tab must then make each «old→new», and nothing else.

«old» alone becomes what the user typed. A line `# path` begins a file, and only the user's is open.
"""

CASES = {
    "a function, by every kind of import": """
# shop/cart.py
def ⟦total→amount⟧(items): pass
x = «total»([])
# shop/__init__.py
from .cart import «total» as «total»
__all__ = ["«total»"]
# shop/till.py
from . import cart
from .cart import «total» as add_up
y = cart.«total»(add_up([]))
# shop/report.py
from shop.cart import *
def f():
    return «total»([])
# tests/test_cart.py
import shop.cart
from shop import (
    «total»,
)
def test(mocker):
    mocker.patch("shop.cart.«total»")
    assert «total»([]) == shop.cart.«total»([]) == shop.«total»([])
def test_other(total):
    return total
""",
    "namesakes in other modules and in libraries": """
# src/pkg/__init__.py
# src/pkg/a.py
def ⟦open→begin⟧(): pass
# src/pkg/b.py
import os
def f():
    return open("x"), os.open("y")
# src/pkg/c.py
def open(): pass
# src/pkg/d.py
from .c import open
from gzip import open as gz
open()
# tests/e.py
def f():
    from pkg.a import «open»
    «open»()
""",
    "the same words in another name are renamed whole, and the new name is left alone": """
# a.py
def ⟦plain_int→plain_int_2⟧(): pass
«PLAIN_INT→PLAIN_INT_2» = 1
# b.py
from a import «plain_int», «PLAIN_INT→PLAIN_INT_2»
x = «PLAIN_INT→PLAIN_INT_2»
""",
    "a name that the other file has taken": """
# a.py
def ⟦load→read⟧(): pass
# b.py
from a import load
def read():
    return load()
""",
    "a rename that begins at a use": """
# a.py
def «parse_row»(): pass
⟦parse_row→read_row⟧()
# b.py
from a import «parse_row»
«parse_row»()
""",
    "a method, its overrides and their heirs": """
# base.py
class Shape:
    def ⟦area→size⟧(self): pass
# mid.py
from base import Shape
class Polygon(Shape): pass
# square.py
from mid import Polygon
class Square(Polygon):
    def «area»(self):
        return super().«area»()
class Tile(Square):
    def cost(self):
        return self.«area»()
# use.py
from square import Square
def f(shapes):
    return [each.«area»() for each in shapes]
# town.py
class Town:
    def area(self): pass
def g(town):
    return town.area()
""",
    "a method with a name that libraries use": """
# a.py
class Store:
    def ⟦get→fetch⟧(self): pass
# b.py
import os
from a import Store
def f(store: Store, table):
    return store.«get»()
def g(table):
    return os.environ.get("a")
# c.py
def h(table):
    return table.get("a")
""",
    "a parameter, as a keyword and in an override": """
# a.py
class Base:
    def send(self, ⟦data→body⟧):
        return «data»
# b.py
from a import Base
class Loud(Base):
    def send(self, «data»):
        print(«data»)
        return super().send(«data=data→body=body»)
Loud().send(«data»=1)
dict(data=2)
""",
    "TypeScript, with a re-export and an alias": """
# tsconfig.json
{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}
# src/math/sum.ts
export function ⟦sum→total⟧(a: number) { return a }
# src/math/index.ts
export { «sum» } from './sum.js'
export * from './other'
# src/math/other.ts
export const other = { sum: 1 }
# src/app.tsx
import { «sum» } from '@/math'
import * as math from './math'
const o = { «sum→sum: total», b: math.«sum»(1) }
# src/lib.ts
import { sum } from 'lodash'
sum([])
""",
    "a default export needs no rename": """
# a.js
export default function ⟦App→Main⟧() {}
# b.js
import App from './a'
App()
""",
    "CommonJS": """
# a.js
function ⟦greet→hail⟧() {}
module.exports = { «greet» }
# b.js
const { «greet» } = require('./a')
const a = require('./a')
«greet»(a.«greet»())
""",
    "Go, in its package and outside": """
# go.mod
module example.com/shop/v2
# cart/cart.go
package cart
func ⟦Total→Amount⟧() int { return 0 }
# cart/more.go
package cart
var x = «Total»()
func f() { Total := 1; _ = Total }
# main.go
package main
import (
\t"example.com/shop/v2/cart"
\tother "example.com/other/cart"
)
func Total() int { return cart.«Total»() + other.Total() }
""",
    "Go, with a twin for another system": """
# go.mod
module m
# a_unix.go
package m
func ⟦hook→prepare⟧() {}
# a_windows.go
package m
func «hook»() {}
# b.go
package m
func f() { «hook»() }
""",
    "a Go method that an interface has": """
# go.mod
module m
# a.go
package m
func (a A) ⟦Render→Draw⟧() {}
# b.go
package m
type Renderer interface { «Render»() }
func (b B) «Render»() {}
func f(r Renderer) { r.«Render»() }
""",
    "Rust": """
# src/util.rs
pub fn ⟦clamp_all→limit⟧() {}
# src/main.rs
mod util;
mod run;
fn main() { util::«clamp_all»(); }
# src/run.rs
use crate::util::{«clamp_all», other};
fn go() { «clamp_all»(); crate::util::«clamp_all»(); }
""",
    "a new parameter gets a real value in each call": """
# a.py
def parse(text⟦→, strict: bool⟧): pass
# b.py
from a import parse, parse as p
def f(strict):
    parse("a"«→, strict»)
class C:
    def __init__(self):
        self.strict = True
    def g(self):
        parse("b"«→, self.strict»)
parse(text="c"«→, strict=False»)
p("d"«→, False»)
strict = parse("e"«→, False»)
""",
    "a call that already passes a variable of that name": """
# a.py
def area(width, height⟦→, unit⟧): pass
def f(width, unit):
    area(width, unit«→, unit»)
""",
    "a parameter of the same type": """
# go.mod
module m
# a.go
package m
func load(⟦→ctx context.Context, ⟧id int) {}
# b.go
package m
func f(c context.Context) { load(«→c, »1) }
func g() { load(«→context.TODO(), »2) }
""",
    "a parameter with a default, before others": """
# a.py
def f(a, ⟦→b=0, ⟧c=0): pass
f(1)
f(1, «→None, »2)
f(1, c=2)
""",
    "a removed parameter": """
# a.ts
export function draw(⟦canvas: Canvas, →⟧size: number) {}
# b.ts
import { draw } from './a'
draw(«main, →»1)
""",
    "moved parameters": """
# a.py
def move(⟦x, y→y, x⟧, z=0): pass
# b.py
from a import move
move(«1, 2→2, 1»)
move(«2, 1→1, 2», 3)
move(x=1, y=2)
""",
    "a new parameter in a constructor": """
# a.py
class A:
    def __init__(self, name⟦→, size: int⟧):
        self.name = name«→
        self.size = size»
# b.py
from a import A
class B(A):
    def __init__(self, name):
        super().__init__(name«→, 0»)
A("a"«→, 0»)
""",
    "a new parameter in the overrides": """
# a.py
class A:
    def walk(self⟦→, depth: int⟧): pass
# b.py
from a import A
class B(A):
    def walk(self«→, depth: int»):
        super().walk(«→depth»)
""",
    "a new prop in its destructuring": """
# a.tsx
interface Props {
  title: string;
  size: number;⟦→
  label?: string;⟧
}
export function Card({ title, size«→, label», ...rest }: Props) {}
export const Row: React.FC<Props> = ({
  title,
  size,«→
  label,»
}) => null;
function other({ title, size }: Other) {}
function later(props: Props) {
  const { title, size«→, label» } = props;
}
""",
    "a new field in its constructor": """
# A.java
class A {
    private final String name;⟦→
    private final int size;⟧

    A(String name«→, int size») {
        this.name = name;«→
        this.size = size;»
    }
    static A make() { return new A("a"«→, 0»); }
}
""",
    "a new field that a constructor assigns": """
# a.py
class A:
    def __init__(self, name«→, size»):
        self.name = name⟦→
        self.size = size⟧
""",
    "a new field in a struct's literals": """
# src/lib.rs
pub struct Job {
    id: u32,⟦→
    done: bool,⟧
}
impl Job {
    fn new(id: u32, done: bool) -> Self { Self { id«→, done» } }
}
# src/b.rs
use crate::Job;
fn f() -> Job { Job { id: 1«→, done: false» } }
fn g(j: Job) -> Job { Job { id: 1, ..j } }
""",
}
