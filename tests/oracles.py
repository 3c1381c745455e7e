"""Slow and obvious twins of the fast code, which share nothing with it."""

import ast
import operator
import zlib
from functools import cache

import duckdb
import numpy as np
from hypothesis import strategies as st

_SIGNS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


def numpy_values(text, X):
    """Evaluate infix by Python's own grammar and NumPy's own names."""

    def value(node):
        match node:
            case ast.Constant(number):
                return np.full(len(X), float(number))
            case ast.Name("inf" | "nan" as name):
                return np.full(len(X), float(name))
            case ast.Name(name):
                return X[:, int(name[1:])]
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, sign, right):
                return _SIGNS[type(sign)](value(left), value(right))
            case ast.Call(ast.Name(name), arguments):
                return getattr(np, name)(*map(value, arguments)).astype(float)
        raise AssertionError(ast.dump(node))

    with np.errstate(all="ignore"):
        return value(ast.parse(text, mode="eval").body)


def divisors(text):
    nodes = ast.walk(ast.parse(text, mode="eval"))
    quotients = (n for n in nodes if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Div))
    return [ast.unparse(quotient.right) for quotient in quotients]


def units(outputs):
    """Centre and normalise rows, filling gaps with the mean. Constant rows become zeros."""
    with np.errstate(all="ignore"):
        masked = np.ma.masked_invalid(np.asarray(outputs, np.longdouble))
        masked = masked / np.abs(masked).max(axis=1, keepdims=True)
        centred = (masked - masked.mean(axis=1, keepdims=True)).filled(0)
        norms = np.sqrt((centred**2).sum(axis=1, keepdims=True))
        return np.where(norms > 1e-12 * centred.shape[1] ** 0.5, centred / norms, 0).astype(float)


def checksums(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder): zlib.crc32(file.read_bytes()) for file in files}


class Stored:
    """An atlas as SQL users see it."""

    def __init__(self, path):
        with duckdb.connect(path / "atlas.duckdb", read_only=True) as database:
            self.rows = database.sql("FROM expressions ORDER BY id").df()
        self.texts = list(self.rows.text)
        self.clusters = self.rows.cluster_id.fillna(-1).to_numpy(int)
        self._outputs = {}

    def outputs(self, X):
        if X.tobytes() not in self._outputs:
            self._outputs[X.tobytes()] = np.array([numpy_values(text, X) for text in self.texts])
        return self._outputs[X.tobytes()]


def mapping_size(first, second, hybrid):
    """Valiente's bottom-up mapping: pair equal subtrees whole, the largest first."""

    def subtrees(text):
        found = []

        def visit(node):
            start = len(found)
            match node:
                case ast.Constant(number):
                    shape = ("constant", repr(float(number)) if hybrid else "")
                case ast.Name(name):
                    shape = (name,)
                case ast.BinOp(left, sign, right):
                    children = [visit(left), visit(right)]
                    if isinstance(sign, ast.Add | ast.Mult):
                        children.sort(key=repr)
                    shape = (type(sign).__name__, *children)
                case ast.Call(ast.Name(name), arguments):
                    shape = (name, *map(visit, arguments))
            found.append((shape, set(range(start, len(found) + 1))))
            return shape

        visit(ast.parse(text, mode="eval").body)
        return sorted(found, key=lambda subtree: -len(subtree[1]))

    ours, theirs = subtrees(first), subtrees(second)
    mapped, taken = set(), set()
    for shape, nodes in ours:
        for other, others in theirs:
            if shape == other and not nodes & mapped and not others & taken:
                mapped |= nodes
                taken |= others
    return len(mapped), len(ours), len(theirs)


def distance(first, second, hybrid=False):
    shared, n, m = mapping_size(first, second, hybrid)
    return 1 - 2 * shared / (n + m)


def texts(functions=("sin", "exp", "log"), leaves=12):
    leaf = st.sampled_from(["x0", "x1", "x2", "1.5", "2.0", "0.25"])

    def grown(child):
        binary = st.builds("({} {} {})".format, child, st.sampled_from("+-*/"), child)
        return binary | st.builds("{}({})".format, st.sampled_from(functions), child)

    return st.recursive(leaf, grown, max_leaves=leaves)


def random_text(random, size, columns=1):
    if size <= 1:
        constant = random.random() < 0.3
        return (
            repr(round(random.uniform(0.1, 3), 1)) if constant else f"x{random.randrange(columns)}"
        )
    if size == 2 or random.random() < 0.25:
        return f"{random.choice(['sin', 'cos', 'tanh'])}({random_text(random, size - 1, columns)})"
    left = random.randint(1, size - 2)
    operands = (random_text(random, n, columns) for n in (left, size - 1 - left))
    return "({} {sign} {})".format(*operands, sign=random.choice("+-*/"))


def grammar(settings):
    """Derive the paper's grammar in every order, then sort arguments and drop the repeats."""
    variables, most, functions = settings.variables, settings.max_refs, set(settings.functions)

    def lists(item):
        @cache
        def of(refs):
            longer = (
                tuple(sorted((head, *tail), key=repr))
                for used in range(1, refs)
                for head in item(used)
                for tail in of(refs - used)
            )
            return {(single,) for single in item(refs)} | set(longer)

        return of

    def variable(refs):
        return {f"x{i}" for i in range(variables)} if refs == 1 else set()

    monomials = lists(variable)
    polynomials = lists(monomials)

    def joined(polynomial):
        return " + ".join("*".join(monomial) for monomial in polynomial)

    products = lists(
        lambda refs: (
            variable(refs)
            | {f"exp({'*'.join(m)})" for m in monomials(refs) if "exp" in functions}
            | {f"{name}({joined(p)})" for name in functions - {"exp"} for p in polynomials(refs)}
            | {f"({joined(p)})**{power}" for power in settings.powers for p in polynomials(refs)}
        )
    )
    divisors = lists(products)

    @cache
    def terms(refs):
        quotients = {
            f"{'*'.join(product)}/({joined(divisor)})"
            for used in range(1, refs)
            for product in products(used)
            for divisor in divisors(refs - used)
        }
        inverses = {f"1/({joined(divisor)})" for divisor in divisors(refs)}
        return {"*".join(product) for product in products(refs)} | inverses | quotients

    return [" + ".join(s) for refs in range(1, most + 1) for s in lists(terms)(refs)]
