"""Renames. The user retypes ⟦old→new⟧, and Tab must then change each «old» to the same, or as «old→other» says."""

RENAMES = {
    "a.py": [
        "def f(⟦size→count⟧):\n    g = lambda size: size + 1\n    return g(«size»)",
        "def f(⟦item→row⟧, rows): return [row + item for row in rows]",
        "def f(⟦item→row⟧, rows):\n    a = [item for item in «item»]\n    return {k: «item» for k in rows if «item»}",
        "def f(rows, x):\n    a = [«x» * 2 for ⟦x→y⟧ in x]\n    return x",
        'def f(⟦name→who⟧):\n    return "{name}".format(name=«name»)',
        'def f(⟦r→reply⟧):\n    return f"{«r»!r} {a:>{«r»}} {{r}}"',
        "def f(⟦size→len⟧, rows):\n    return size + len(rows)",
        "def f():\n    ⟦n→total⟧ = 0\n    def g():\n        nonlocal «n»\n        «n» += 1\n"
        "    def h():\n        n = 2",
        "⟦n→total⟧ = 0\ndef g():\n    global «n»\n    «n» = 1\ndef h(n):\n    return n\nprint(«n»)",
        "def f(⟦i→k⟧):\n    def g(i=«i»):\n        return i\n    return lambda i=«i»: i",
        "def f(⟦date→day⟧: date):\n    return «date»",
        "def f(⟦x→y⟧):\n    class A:\n        x = «x»\n        def m(self):\n            return «x», self.x",
        "def f(a):\n    if any((⟦n→hit⟧ := v) for v in a):\n        return «n»",
        "def f():\n    with g() as (a, ⟦b→c⟧):\n        d[«b»] = «b».b\n    del «b»",
        "def f(v):\n    match v:\n        case P(x=⟦x→px⟧, y=A.x):\n            return «x»",
        "def f(«size»):\n    a = ⟦size→count⟧\n    return «size»\ndef g(size):\n    a = size",
        "def f[⟦T→U⟧](a: «T») -> «T»: pass\ndef g[T](a: T): pass",
        "def ⟦load→read⟧(): pass\ndef g(load):\n    load()\n«load»()\njson.load(x)\n__all__ = ['«load»']",
        "class A:\n    def __init__(self, ⟦size→n⟧):\n        self.size = «size»\nA(«size»=1)\nB(size=1)",
        "class A:\n    def f(self):\n        self.⟦n→k⟧ = 1\n        return self.«n», {'n': n}\n"
        "class B:\n    def f(self):\n        self.n = 2\na = A()\nb = B()\nprint(a.«n»)\nprint(b.n)",
        "class A:\n    def ⟦run→go⟧(self): pass\nclass B(A):\n    def «run»(self):\n        super().«run»()\n"
        "class C:\n    def run(self):\n        self.run()",
        "class P:\n    ⟦x→left⟧: int\np = P(«x»=x)\nprint(p.«x»)",
        "class A:\n    def f(⟦self→this⟧):\n        return «self».f()",
        "import numpy⟦→ as np⟧\nprint(«numpy→np».e)",
        "def f(⟦size→count⟧):\n    a = «size» +\n    b = g(«size»\n\ndef g(size):\n    return size",
    ],
    "a.js": [
        'function f(⟦size→count⟧) {\n  send("a", {«size→size: count»});\n  return `size ${«size»}` + o.size;\n}',
        "function f(⟦a→b⟧) {\n  { let a = 1; g(a); }\n  try {} catch (a) { g(a); }\n  return { [«a»]: 1, a: «a» };\n}",
        "function f() {\n  if (x) { var ⟦v→w⟧ = 1; }\n  return «v»;\n}",
        "function f(⟦a→row⟧, rows) {\n  return rows.map((row) => row + a);\n}",
        "function f(o) {\n  const { size⟦→: count⟧, b = «size→count» } = o;\n  return «size→count»;\n}",
        "function f(o) {\n  const { «size→size: count» = 1 } = o;\n  return ⟦size→count⟧;\n}",
        "function f(⟦outer→n⟧) {\n  outer: for (;;) { if («outer») break outer; }\n}",
        "function f(outer) {\n  ⟦outer→rows⟧: for (;;) {\n    if (outer) continue «outer»;\n  }\n}",
        "for (let ⟦i→k⟧ = 0; «i» < 3; «i»++) g(«i»);\nfor (let i = 0; i < 3; i++) g(i);",
        "class A {\n  ⟦size→n⟧ = 1;\n  f(size) {\n    return { size: this.«size» + size };\n  }\n}",
        "function f(⟦label→text⟧) {\n  return <label>A label: {«label»}</label>;\n}",
        "const a = <⟦div→span⟧>x</«div»>;\nconst b = <div>x</div>;",
        "const a = (\n  <«div»>\n    <div>x</div>\n  </⟦div→my-list⟧>\n);",
        "function ⟦Row→Line⟧() {}\nconst a = <«Row» Row={1} />;\nconst b = <«Row»>\n</«Row»>;",
    ],
    "a.ts": [
        "function f(⟦n→k⟧: number, g: (n: number) => void): typeof «n» {\n  return «n» as { n: 1 };\n}",
        "function f<⟦T→U⟧>(a: «T»): «T»[] {}\nfunction g<T>(a: T) {}",
        "class A {\n  constructor(private ⟦db→store⟧: Db) { g(«db»); }\n  f(db) { return this.«db» + db; }\n}",
        "interface P {\n  ⟦size→n⟧: number;\n}\nfunction f({ «size→n: size» }: P): P {\n  return { «size»: size };\n}",
        "enum E { ⟦A→B⟧, C }\nenum F { A }\nf(E.«A», F.A);",
    ],
    "a.tsx": ["function f(⟦label→text⟧: string) {\n  return <label label={«label»}>label</label>;\n}"],
    "a.go": [
        "func f(n int) int {\nif ok() {\n⟦n→inner⟧ := 2\n}\nreturn n\n}",
        "func f(⟦n→k⟧ int) int {\n\tif n := «n» + 1; n > 0 {\n\t\treturn n\n\t}\n\treturn «n»\n}",
        "func f() {\n\ta, ⟦err→e⟧ := g()\n\tb, «err» := g()\n\tgo func(err error) { h(err) }(«err»)\n}",
        "func f(⟦url→u⟧ *url.URL) {\n\tg(«url».Path, T{url: «url»})\n}",
        "func f(v any) {\n\tswitch ⟦v→t⟧ := v.(type) {\n\tcase int:\n\t\tg(«v»)\n\t}\n\tg(v)\n}",
        "func f(loop int) {\n⟦loop→rows⟧:\n\tfor {\n\t\tg(loop)\n\t\tbreak «loop»\n\t}\n}",
        "func f(⟦a→i⟧ []int) {\n\tfor i := range a {\n\t\tg(a[i])\n\t}\n}",
        "func f(⟦i→k⟧ int) {\n\th[«i»](c)\n\th[«i».n](c)\n\t«i».h[n](c)\n\t«i»[n](c)\n\th[«i»](a, b)\n}",
        "type A struct{ ⟦n→k⟧ int }\ntype B struct{ n int }\nfunc f(a A, b B) {\n\tg(a.«n», A{«n»: 1})\n"
        "\tg(b.n, B{n: 1})\n}",
    ],
    "a.rs": [
        "fn f(⟦n→k⟧: u8) {\n    let n = «n» + 1;\n    g(n);\n}",
        "fn f(x: Option<u8>) {\n    if let Some(⟦x→y⟧) = x {\n        g(«x»);\n    } else {\n        g(x);\n    }\n}",
        "fn f(⟦n→k⟧: u8) {\n    match «n» {\n        A(n) if n > 0 => n,\n        None => «n»,\n    };\n    |n| n;\n}",
        'fn f(⟦w→n⟧: u8) {\n    println!("{«w»:?} {{w}} {:«w»$}", a.w);\n    println!("{w}", w = «w»);\n'
        '    assert_eq!(g("{w}"), "{w}", "{«w»}");\n    vec![S { «w→w: n» }, S { w: «w» }];\n}',
        "fn f(⟦fs→n⟧: u8) {\n    fs::read(«fs»);\n    'fs: loop { break 'fs; }\n}",
        'fn f(⟦v→w⟧: u8) {\n    assert_eq!(a | «v» | c, «v»);\n    assert!(xs.any(|v| v > 1), "{}", «v»);\n}',
        "fn f<'⟦a→b⟧>(a: &'«a» str) {}\nfn g<'a>(a: &'a str) {}",
        "fn f(s: S) {\n    let S { «mut x→x: mut y», .. } = s;\n    g(⟦x→y⟧);\n}",
        "struct S { ⟦n→k⟧: u8 }\nimpl S {\n    fn n(&self) -> u8 { self.«n» }\n"
        "    fn g(n: u8) -> S { self.n(); S { «n→k: n» } }\n}",
    ],
    "A.java": [
        "class A {\n  int f() {\n    int ⟦total→sum⟧ = 0;\n    return «total» + this.total + total();\n  }\n"
        "  int g() {\n    int total = 0;\n    return total;\n  }\n}",
        "class A {\n  int ⟦n→k⟧;\n  A(int n) { this.«n» = n; }\n  int g() { return «n»; }\n}",
        "class A {\n  int count;\n  int f(int ⟦n→count⟧) {\n    return n + count;\n  }\n}",
        "class A {\n  void f() {\n    g(n);\n    int ⟦n→k⟧ = 1;\n    n: for (;;) { g(x -> «n»); break n; }\n  }\n}",
        "class A {\n  void f() {\n    if (o instanceof B ⟦b→c⟧) g(«b»);\n    if (o instanceof C b) g(b);\n  }\n}",
        "class ⟦A→B⟧ {\n  «A»() {}\n  «A» f() { return new «A»(); }\n}",
    ],
    "a.c": [
        "int f(int ⟦n→k⟧) {\n  { int n = 2; g(n); }\n  struct s v = {.n = «n»};\n  n: return p->n + «n»;\n}",
        "char *f(char *⟦s→t⟧, int (*g)(int s)) {\n  return «s»;\n}\nint h(int s);",
        "void f() {\n  struct stat ⟦stat→st⟧;\n  struct stat other;\n  g(&«stat»);\n}",
        "#define M(⟦x→y⟧) ((«x») + p.x)\n#define N(x) (x)",
        "int ⟦area→size⟧(int w);\nint «area»(int w) { return «area»(w); }",
    ],
    "a.cpp": [
        "void f(const T &⟦a→b⟧) {\n  auto g = [&«a»](int c) { return «a»; };\n  auto h = [a = «a»] { return a; };\n"
        "  Lock lock(«a»);\n  for (auto a : «a») std::a(a);\n}",
        "template <typename ⟦T→U⟧> «T» f(A<«T»> a) {}\ntemplate <typename T> T g(T a) {}",
        "class A {\n  int n;\n  A(int ⟦n→k⟧) : n(«n») {}\n};",
        "class A {\n  int ⟦n→k⟧;\n  A(int n) : «n»(n) {}\n};\nint A::f() { return «n»; }\nint g(int n) { return n; }",
    ],
    "a.cs": [
        'class A {\n  void F(int ⟦n→k⟧) {\n    G(n: «n», $"n {«n»:n}", this.n);\n    var a = new { «n→n = k» };\n'
        "    var b = new B { n = «n» };\n    H(n => n);\n  }\n  void G(int n) { F(«n»: n); }\n}",
        "class A {\n  Color ⟦Color→Tint⟧ { get; }\n  Color F() { return «Color»; }\n}",
    ],
    "a.rb": [
        'def f(⟦n→k⟧)\n  a.each { |n| g(n) }\n  a.each { «n» += 1 }\n  g(n: «n», :n => "n #{«n»}", x: a.n)\n'
        "  g(«n:→n: k»)\nend\ndef g\n  n\nend",
        "⟦n→k⟧ = 1\ndef f\n  n = 2\nend\nputs «n»",
        "def f\n  a.each { ⟦t→u⟧ = 1; g(«t») }\n  a.each { t = 2; g(t) }\nend",
        "def f(⟦size→n⟧:)\n  «size»\nend\nf(«size»: 1)\ng(size: 1)",
        "class A\n  def f(n)\n    @⟦n→k⟧ = n\n  end\n  def g\n    @«n»\n  end\nend",
    ],
    "a.php": [
        "function f($⟦count→rows⟧) {\n  return count($«count»);\n}",
        "<?php\nfunction f($⟦count→rows⟧) {\n  return count($«count») . \"$«count» count\" . '$count' . $o->count;\n}\n"
        "function g($count) { return f(«count»: $count); }",
        "<?php\n$⟦n→k⟧ = 1;\n$f = function () use ($«n») { return $«n»; };\n$g = function () { return $n; };\n"
        "$h = fn() => $«n»;\n$i = fn($n) => $n;\nfunction j() { global $«n»; return $«n»; }",
        "<?php\nclass A {\n  private $⟦n→k⟧;\n  function n($n) { $this->«n» = $n; $this->n(1); }\n}",
    ],
    "a.lua": [
        "local function f(⟦size→count⟧)\n  return { size = «size», [«size»] = t.size }\nend",
        "local ⟦n→k⟧ = 1\ndo\n  local n = «n» + 1\n  g(n)\nend\nfor n = 1, «n» do g(n) end\n«n» = 2",
        "repeat\n  local ⟦done→ok⟧ = f()\nuntil «done»\nprint(done)",
        "local function ⟦f→g⟧()\n  return «f»()\nend\nlocal function h(f) return f() end",
    ],
    "a.sh": [
        '⟦build→target⟧=/tmp/x\nmake build -C "$«build»"',
        "⟦n→k⟧=1\necho ${«n»:-n} $((«n» + 1)) '$n' n\nn=2 cmd\nread «n»\ncat <<E\n$«n» n\nE",
        'f() {\n  local ⟦a→b⟧="$a"\n  «a»=2\n  echo "$«a»"\n}\ng() { echo "$a"; }',
        '⟦build→make_all⟧() { :; }\n«build» "$build"\necho build',
    ],
    "a.html": [
        "<⟦div→span⟧>x</«div»>\n<div>x</div>",
        '<⟦div→main⟧ class="div">\n  <div>div</div>\n  <br>\n</«div»>',
        "<«b»>x</⟦b→i⟧>",
    ],
}  # fmt: skip
