"""Gradient checks from Python: `vjpcheck.jax.check`, `vjpcheck.torch.check` and `vjpcheck.Emitter`."""

import importlib
from types import ModuleType

from vjpcheck.emitter import Emitter, Skip
from vjpcheck.outcome import CheckError, GradientError, Inconclusive, Report

__all__ = ["CheckError", "Emitter", "GradientError", "Inconclusive", "Report", "Skip"]


def __getattr__(name: str) -> ModuleType:
    """Imports a framework only when its module is first used."""
    if name in ("jax", "torch"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
