"""The `model` analysis: repeated and bootstrapped nested cross-validation."""

from refold_tasks.analyses.model.step import ModelAnalysis

__all__ = ["ModelAnalysis"]
