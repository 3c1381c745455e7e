import numpy as np
import pytest

import sratlas
from sratlas_core.dialects import JULIA
from sratlas_core.saved import read_saved

FRONT = ["x0", "x0 * 1.5", "max(x0, x1) + 0.25"]
SCREEN = """Progress: 142 / 1240 total iterations
────────────────────
Complexity  Loss       Score      Equation
1           9.000e-01  0.000e+00  y = x₀
────────────────────
Complexity  Loss       Score      Equation
1           9.000e-01  0.000e+00  y = x₀
3           4.000e-01  1.279e-02  y = x₀ * 1.5
5           1.000e-01  7.984e-03  y = max(x₀, x₁) + 0....
                                      25
────────────────────
"""
# Rows that eggp 2.2.2 gave for a DataFrame, without the columns of scores.
EGGP = """id,view,Expression,Numpy,theta
0,0,-1.1596567465788978,t[0],-1.1596567465788978
1,0,(flow rate * -0.993057637288402),"(x[:, 0] * t[0])",-0.993057637288402
2,0,(0.9079337931872133 - (-0.8326178084728219 ^ b)),"(t[0] - t[1] ** x[:, 1])",\
0.9079337931872133;-0.8326178084728219
"""


def trees_of(saved):
    return sratlas.parse(saved.texts, saved.dialect, saved.variables)


@pytest.mark.parametrize(
    "text",
    [
        'Complexity,Loss,Equation\n1,0.9,"x0"\n3,0.4,"x0 * 1.5"\n5,0.1,"max(x0, x1) + 0.25"\n',
        "Complexity,Loss,Equation\r\n1,0.9,x0\r\n3,0.4,x0 * 1.5\r\n5,0.1,max(x0, x1) + 0.25",
        "Complexity|MSE|Equation\n1|0.9|x0\n3|0.4|(x0 * 1.5)\n5|0.1|(max(x0, x1) + 0.25)\n",
        ",complexity,equation,sympy_format\n" + "".join(f'0,1,"{t}",x2\n' for t in FRONT),
        SCREEN,
        "#1\n# a comment\n#1 * 1.5\nmax(#1, #2) + 0.25",
    ],
    ids=["csv", "unquoted", "bars", "pandas", "screen", "template"],
)
def test_pysrs_hall_of_fame(text):
    saved = read_saved(text)
    assert (saved.dialect, saved.doubt) == ("pysr", "")
    assert sratlas.to_text(trees_of(saved)) == sratlas.to_text(sratlas.parse(FRONT))


def test_a_hall_of_fame_is_never_read_one_column_off(tmp_path):
    text, path = "Complexity,Loss,Equation\n3,0.4,x1 * x2\n", tmp_path / "hall_of_fame.csv"
    assert "counts from x1" in read_saved(text, path=path).doubt
    assert read_saved(text, variables=["a", "b", "c"]).doubt
    assert read_saved(text, variables=["a", "b"]).dialect == JULIA
    assert not read_saved(text, variables=["x1", "x2"]).doubt
    assert not read_saved(text, JULIA).doubt
    (tmp_path / "checkpoint.pkl").touch()
    assert not read_saved(text, path=path).doubt


def test_eggps_table_by_either_column():
    rows = np.array([[1.5, 2.0], [-1.0, 3.0]])
    expected = [
        [-1.1596567465788978] * 2,
        rows[:, 0] * -0.993057637288402,
        0.9079337931872133 - (-0.8326178084728219) ** rows[:, 1],
    ]
    cells = (line.split(",", 3) for line in EGGP.splitlines())
    numpy_only = "\n".join(f"{number},{rest}" for number, _, _, rest in cells)
    for text in (EGGP, numpy_only):
        saved = read_saved(text)
        assert saved.dialect == "eggp"
        np.testing.assert_allclose(sratlas.evaluate(trees_of(saved), rows), expected)
    assert read_saved(EGGP).variables == ["flow rate", "b"]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("[add(X1, X2),\n sub(X2, 0.250),\n\n X0]\n", [1, 2, 4]),
        ("['add(X1, X2)', 'sub(X2, 0.250)', 'X0']", [1, 1, 1]),
        ('[\n  "add(X1, X2)",\n  "sub(X2, 0.250)"\n]\n[X0]', [2, 3, 5]),
        ("'add(X1, X2)'\n'sub(X2, 0.250)',\n'X0'", [1, 2, 3]),
        ('program\n"add(X1, X2)"\n"sub(X2, 0.250)"\nX0', [2, 3, 4]),
        ('fitness;program\n1,5;add(X1, X2)\n2;"sub(X2, 0.250)"\n3;X0', [2, 3, 4]),
    ],
    ids=["transformer", "python", "json", "quoted", "heading", "table"],
)
def test_lists_as_programs_print_them(text, lines):
    saved = read_saved(text)
    assert saved.texts == ["add(X1, X2)", "sub(X2, 0.250)", "X0"]
    assert (saved.lines, saved.dialect) == (lines, "gplearn")


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("x1 + 2*x2\nsin(X1)\n(0.5 * x1)", "infix"),
        ("protectedDiv(ARG0, 1)", "deap"),
        (',model,length\n0,"((-0.500000) * X1)",1', "operon"),
        ("'x1'\n(2.5*'x2')", "heuristiclab"),
        ("Recip(x1)", "eggp"),
    ],
)
def test_the_dialect_is_told_only_from_what_one_engine_prints(text, dialect):
    assert read_saved(text).dialect == dialect
    assert read_saved(text, "sympy").dialect == "sympy"


def test_a_quoted_name_stays_a_name():
    assert read_saved("'flow rate'\n'a' + 'b'", "heuristiclab").texts == [
        "'flow rate'",
        "'a' + 'b'",
    ]
    assert read_saved("'flow rate'\n(2*'a')").texts == ["'flow rate'", "(2*'a')"]
    assert read_saved("'0'\n'2'", variables=["0", "1"]).texts == ["'0'", "2"]
    assert read_saved("speed\nx0", variables=["speed"]).texts == ["speed", "x0"]
    assert read_saved("max(a, model, b)\nx0").texts == ["max(a, model, b)", "x0"]


def test_a_list_with_a_missing_bracket_is_refused():
    with pytest.raises(sratlas.InputError, match="brackets of the list on line 1"):
        read_saved("[add(X0, X1,\n X0]")
