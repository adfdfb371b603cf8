"""Edits, and what Tab is to make of the rest of the file."""

# A file's name, the user's edit, and its lines. "old ⇒ new" is a line that must change.
CASES = {
    "parameter": ("a.py", "size", "count", """
def f(size): ⇒ def f(count):
    # the size
    a = size + size ⇒     a = count + count
    print("size", f"{size}", x.size) ⇒     print("size", f"{count}", x.size)
    return g(size=size) ⇒     return g(size=count)

def h(size):
    return f(size=size) ⇒     return f(count=size)"""),
    "short parameter in Go": ("a.go", "(|n| ", "count", """
func f(n int) int { ⇒ func f(count int) int {
\treturn n + 1 ⇒ \treturn count + 1
}

func g(n int) int {
\treturn n
}"""),
    "case variants": ("a.ts", "userName", "login", """
const userName = 1; ⇒ const login = 1;
const USER_NAME = 2; ⇒ const LOGIN = 2;
show(userName); ⇒ show(login);
setUserName(1); ⇒ setLogin(1);"""),
    "new parameter": ("a.py", "url||)", ", timeout", """
def get(self, url): ⇒ def get(self, url, timeout):
    pass

a = x.get(f(1, 2)) ⇒ a = x.get(f(1, 2), None)
b = x.get("a, (b") ⇒ b = x.get("a, (b", None)
c = x.get(url=u) ⇒ c = x.get(url=u, timeout=None)
# x.get(1)
d = x.get(
    long, ⇒     long,⏎    None,
)"""),
    "new parameter in Java": ("A.java", "name||)", ", int age", """
    void add(String name) { ⇒     void add(String name, int age) {
    }
    void run() {
        add("a"); ⇒         add("a", 0);
    }"""),
    "new argument": ("a.rs", "one||)", ", true", """
    draw(one); ⇒     draw(one, true);
    draw(two[0]); ⇒     draw(two[0], true);
    draw(three, false);"""),
    "removed argument": ("a.go", "|ctx, |", "", """
\tsend(ctx, one) ⇒ \tsend(one)
\tsend(ctx, two()) ⇒ \tsend(two())"""),
    "changed call": ("a.py", "print", "log.info", """
print("a") ⇒ log.info("a")
x = "print(1)"
if x:
    print("b") ⇒     log.info("b")
print(x) ⇒ log.info(x)"""),
    "changed type": ("a.go", "interface{}", "any", """
var a map[string]interface{} ⇒ var a map[string]any
var b map[string]interface{} ⇒ var b map[string]any"""),
    "changed literal": ("a.py", "latin", "utf8", """
a = open(one, "latin") ⇒ a = open(one, "utf8")
b = open(two, "latin") ⇒ b = open(two, "utf8")
latin = 1"""),
    "wrap": ("a.py", "load(one)", "await_it(load(one))", """
a = load(one) ⇒ a = await_it(load(one))
b = load(two) ⇒ b = await_it(load(two))"""),
    "moved parts": ("a.py", "seen.has_key(one)", "one in seen", """
if seen.has_key(one): pass ⇒ if one in seen: pass
if table.has_key(two): pass ⇒ if two in table: pass"""),
    "logging call": ("a.py", "print", "log.info", """
print("Starting the server now") ⇒ log.info("Starting the server now")
print(f"Listening on {host}:{port}") ⇒ log.info(f"Listening on {host}:{port}")
for each in jobs:
    print("Job %s has %d parts" % (each.name, len(each))) ⇒     log.info("Job %s has %d parts" % (each.name, len(each)))
print("Stopping") ⇒ log.info("Stopping")
print(error) ⇒ log.info(error)"""),
    "wrapped item": ("a.py", 'row["a"]', 'int(row["a"])', """
a = row["a"] ⇒ a = int(row["a"])
b = row["b"] ⇒ b = int(row["b"])"""),
    "postfix operator": ("a.rs", ".unwrap()", "?", """
    let a = one().unwrap(); ⇒     let a = one()?;
    let b = two().unwrap(); ⇒     let b = two()?;"""),
    "two parameters": ("a.py", "a, b", "x, y", """
def f(a, b): ⇒ def f(x, y):
    c = a + 1 ⇒     c = x + 1
    return b ⇒     return y"""),
    "deleted line": ("a.js", "|  console.log(state);\n|", "", """
function f() {
  console.log(state); ⇒ ∅
}
function g() {
  console.log(state); ⇒ ∅
}"""),
    "other scripts": ("a.py", "größe", "尺寸", """
def f(größe): ⇒ def f(尺寸):
    return "😀" * größe ⇒     return "😀" * 尺寸"""),
}  # fmt: skip
# Places that look alike, where the same change would break the code or change its meaning.
TRAPS = {
    "commas in a lambda": ("a.py", "|fn, |", "", """
def apply(fn, items, n=0): ⇒ def apply(items, n=0):
    pass

apply(lambda a, b: a + b, xs) ⇒ apply(xs)"""),
    "commas in types": ("a.ts", "|b: number, |", "", """
function f(m: Map<string, number>, b: number, c = 0) {} ⇒ function f(m: Map<string, number>, c = 0) {}
f(make<A, B>(), 1, 2); ⇒ f(make<A, B>(), 2);"""),
    "comments beside a removed argument": ("a.py", "|, b=0|", "", """
def f(a, b=0, c=0): ⇒ def f(a, c=0):
    pass

f(
    1,  # x, y (first
    2,  # second ⇒ ∅
)
f(*args, **more)"""),
    "comments beside a new argument, and splats": ("a.py", "(a||)", ", b, c", """
def f(a): ⇒ def f(a, b, c):
    pass

f(
    1  # first ⇒     1,  # first⏎    None,⏎    None
)
f(**more)
f(x for x in y)"""),
    "a comment before the comma": ("a.go", "a int||)", ", b int", """
func f(a int) {} ⇒ func f(a int, b int) {}
var x = f(
\t1 /* one */, ⇒ \t1 /* one */,⏎\t0,
)"""),
    "keys and shorthand": ("a.tsx", "size", "count", """
function f(size: number) { ⇒ function f(count: number) {
  const o = { size: size, b: 1 }; ⇒   const o = { size: count, b: 1 };
  const p = { ...size, size }; ⇒   const p = { ...count, size: count };
  return <p size={size}>Size: {size}</p>; ⇒   return <p size={count}>Size: {count}</p>;
}"""),
    "ranges, formats and fields in Rust": ("a.rs", "size", "count", """
fn f<T>(size: usize) -> Foo ⇒ fn f<T>(count: usize) -> Foo
where
    T: Clone,
{
    for i in 0..size {} ⇒     for i in 0..count {}
    println!("size {size}"); ⇒     println!("size {count}");
    Foo { size } ⇒     Foo { size: count }
}"""),
    "text at the margin": ("a.py", "size", "count", """
def f(size): ⇒ def f(count):
# old code
    s = '''
text'''
    return size ⇒     return count"""),
    "a name that is taken": ("a.py", "size", "count", """
def f(size): ⇒ def f(count):
    count = 0
    return size + count"""),
    "a local variable": ("a.go", "total", "sum", """
func f() int {
\ttotal := 0 ⇒ \tsum := 0
\treturn total ⇒ \treturn sum
}

func g() int {
\ttotal := 0
\treturn total
}"""),
    "a callback's parameter": ("a.ts", "(|item|)", "row", """
items.map((item) => { ⇒ items.map((row) => {
  return item.x; ⇒   return row.x;
});
other.map((item) => item.y);"""),
    "a field": ("a.ts", "items", "rows", """
class A {
  private items = []; ⇒   private rows = [];
  add(items) {
    this.items.push(items); ⇒     this.rows.push(items);
  }
}"""),
    "a parameter with a field's name": ("a.ts", "size", "length", """
interface P {
  size: number; ⇒   length: number;
}
function g(p: P, size: number) {
  return p.size + size; ⇒   return p.length + size;
}"""),
    "a variable that is assigned twice": ("a.py", "|size| = 2", "length", """
def f(x):
    if x:
        size = 1 ⇒         length = 1
    else:
        size = 2 ⇒         length = 2
    return size ⇒     return length"""),
    "an assignment that declares nothing": ("a.sh", "outdir", "build_dir", """
setup() {
  outdir=/tmp/x ⇒   build_dir=/tmp/x
}
echo $outdir ⇒ echo $build_dir"""),
    "values before a colon": ("a.go", "name", "key", """
func f(name string) { ⇒ func f(key string) {
\tuse(map[string]int{name: 1}, T{name: 2}) ⇒ \tuse(map[string]int{key: 1}, T{name: 2})
\tswitch x {
\tcase a, name: ⇒ \tcase a, key:
\t}
}"""),
    "recursion and a subclass": ("a.py", "(self||)", ", depth", """
class A:
    def walk(self): ⇒     def walk(self, depth):
        child.walk() ⇒         child.walk(depth)

class B(A):
    def run(self):
        super().walk() ⇒         super().walk(None)"""),
    "another type's constructor": ("a.rs", "new(||)", "size: usize", """
impl Foo {
    fn new() -> Self { ⇒     fn new(size: usize) -> Self {
        Foo { v: Vec::new() }
    }
}
fn main() { Foo::new(); } ⇒ fn main() { Foo::new(0); }"""),
    "lifetimes, and a call in a macro": ("a.rs", "'b str||)", ", n: u8", """
fn join<'a, 'b>(left: &'a str, right: &'b str) {} ⇒ fn join<'a, 'b>(left: &'a str, right: &'b str, n: u8) {}
fn main() {
    join("a", "b"); ⇒     join("a", "b", 0);
    assert!(join(a.b, c)); ⇒     assert!(join(a.b, c, 0));
}"""),
    "a parameter that shares a type": ("a.go", "height|| int", ", depth", """
func f(height int) {} ⇒ func f(height, depth int) {}
var x = f(1) ⇒ var x = f(1, 0)"""),
    "a parameter that takes only a keyword": ("a.py", "(a||)", ", *, b", """
def f(a): pass ⇒ def f(a, *, b): pass
f(1) ⇒ f(1, b=None)
def g(f):
    f(1)"""),
    "a parameter with a sigil": ("a.php", "$a||)", ", $b", """
<?php
function f($a) {} ⇒ function f($a, $b) {}
f(1); ⇒ f(1, null);"""),
    "a call with no parentheses": ("a.rb", "(a||)", ", b", """
def f(a) ⇒ def f(a, b)
end
f 1 ⇒ f 1, nil
f(g(1), &block) ⇒ f(g(1), nil, &block)"""),
    "a variable that the other place lacks": ("a.py", "one||)", ", depth", """
def f(depth):
    draw(one) ⇒     draw(one, depth)
    draw(two) ⇒     draw(two, depth)
def g():
    draw(three)"""),
    "a change that would not parse": ("a.py", "check(a)", "assert a", """
check(a) ⇒ assert a
check(b) ⇒ assert b
x = [check(c)]"""),
    "a language with no grammar": ("a.kt", "println", "logger.info", """
println("a") ⇒ logger.info("a")
// println("b")
println("c") ⇒ logger.info("c")"""),
    "a constructor": ("a.py", "self, a||)", ", b", """
class A(Base):
    def __init__(self, a): ⇒     def __init__(self, a, b):
        super().__init__(a)

x = A(1) ⇒ x = A(1, None)"""),
    "a method's namesakes": ("a.py", "|, default|", "", """
import os

class C:
    def get(self, key, default): ⇒     def get(self, key):
        return self.table.get(key, None)

os.environ.get("HOME", "/")
c.get("a", 1) ⇒ c.get("a")"""),
    "an interface": ("a.go", "A) Load(id int||)", ", force bool", """
type I interface {
\tLoad(id int) error ⇒ \tLoad(id int, force bool) error
}

func (a A) Load(id int) error { ⇒ func (a A) Load(id int, force bool) error {
\treturn nil
}"""),
    "members and definitions": ("a.ts", "= ||load(1)", "await ", """
const a = load(1); ⇒ const a = await load(1);
const b = load(2); ⇒ const b = await load(2);
const c = api.load(3);
function load(x) {}"""),
    "another module": ("a.go", "fmt", "log", """
\tfmt.Printf("a") ⇒ \tlog.Printf("a")
\tfmt.Println("b") ⇒ \tlog.Println("b")
\treturn fmt.Errorf("c")"""),
    "a repeated name": ("a.py", "= ||datetime", "datetime.", """
a = datetime.now() ⇒ a = datetime.datetime.now()
b = datetime.now() ⇒ b = datetime.datetime.now()"""),
    "a longer operator": ("a.ts", "==", "===", """
if (a == null) {} ⇒ if (a === null) {}
if (b == null) {} ⇒ if (b === null) {}
if (c !== null) {}"""),
    "a longer number": ("a.py", "30", "60", """
a = get(u, timeout=30) ⇒ a = get(u, timeout=60)
b = get(v, timeout=30) ⇒ b = get(v, timeout=60)
c = get(w, timeout=30.5)"""),
    "precedence": ("a.py", "self.assertEqual(a, b)", "assert a == b", """
self.assertEqual(a, b) ⇒ assert a == b
self.assertEqual(x or y, z)
self.assertEqual(c, d) ⇒ assert c == d"""),
    "a block's only statement": ("a.js", "|  log(state);\n|", "", """
if (a) {
  log(state); ⇒ ∅
}
if (b)
  log(state);
go();
if (c) {
  log(state); ⇒ ∅
}"""),
}  # fmt: skip
