"""Adapters for GP engines. Each needs only its own engine installed."""

from sratlas.engines.deap import DeapAdapter
from sratlas.engines.pysr import pysr_guesses
from sratlas.engines.regressor import AtlasRegressor

__all__ = ["AtlasRegressor", "DeapAdapter", "pysr_guesses"]
