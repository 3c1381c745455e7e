"""Recorded models and building blocks as tables, with the same columns in SQL and commands."""

from typing import Any

from sratlas_proto.results import Blocks, Models


def model_columns(models: Models) -> dict[str, list[Any]]:
    """Return lists of plain values, with None where a generation, cluster or R² is missing."""
    return {
        "run": list(models.runs),
        "generation": [None if number < 0 else number for number in models.generations.tolist()],
        "individual": models.individuals.tolist(),
        "length": models.lengths.tolist(),
        "constants": models.constants.tolist(),
        "r2": [r2 if r2 == r2 else None for r2 in models.r2.tolist()],
        "scaled_r2": [r2 if r2 == r2 else None for r2 in models.scaled_r2.tolist()],
        "cluster_id": [None if cluster < 0 else cluster for cluster in models.clusters.tolist()],
        "hash": models.hashes.tolist(),
        "text": list(models.texts),
    }


def block_columns(blocks: Blocks) -> dict[str, list[Any]]:
    """Return lists of plain values."""
    return {
        "models": blocks.models.tolist(),
        "share": (blocks.models / max(1, blocks.total)).tolist(),
        "occurrences": blocks.occurrences.tolist(),
        "mean_r2": blocks.mean_r2.tolist(),
        "mean_scaled_r2": blocks.mean_scaled_r2.tolist(),
        "length": blocks.lengths.tolist(),
        "text": list(blocks.texts),
    }
