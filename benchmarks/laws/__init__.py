"""How often a search finds a known law: the problems, the judges and a runner.

    for problem in load(folder, "feynman", noise=0.01, every=4):
        print(problem.name, solved(problem, search(problem.X, problem.y)))

Nothing here that loads a problem or judges an answer uses the code of sratlas.
"""

from benchmarks.laws.formula import Formula
from benchmarks.laws.judges import r2, solved
from benchmarks.laws.problem import Problem
from benchmarks.laws.sets import SETS, load

__all__ = ["SETS", "Formula", "Problem", "load", "r2", "solved"]
