"""The science: estimators, splitters and feature extractors.

Names are imported on first use, because scikit-learn, Numba and SimpleITK are slow to load.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "GroupedFolds": "refold.estimators",
    "InputError": "refold.errors",
    "PenalizedLogistic": "refold.estimators",
    "PenalizedLogisticCV": "refold.estimators",
    "extract_radiomics": "refold.radiomics",
    "icc": "refold.robustness",
    "sweep_radiomics": "refold.radiomics",
    "vessel_features": "refold.vessel",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'refold' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
