"""The science: estimators, splitters and feature extractors.

Names are imported on first use, because scikit-learn, Numba and SimpleITK are slow to load.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "GroupedFolds": "refold.estimators",
    "InputError": "refold.errors",
    "LandmarkVolume": "refold.landmarks.estimator",
    "PenalizedLogistic": "refold.estimators",
    "PenalizedLogisticCV": "refold.estimators",
    "RemodelingComponents": "refold.remodeling.estimator",
    "describe": "refold.statistics.description",
    "dvh_features": "refold.dvh",
    "extract_radiomics": "refold.radiomics",
    "fit_forest": "refold.forest",
    "icc": "refold.robustness",
    "out_of_bag_importance": "refold.forest",
    "rank_features": "refold.ranking.table",
    "regress": "refold.statistics.regression",
    "stability_selection": "refold.stability.table",
    "strain_features": "refold.strain",
    "sweep_radiomics": "refold.radiomics",
    "ventricle_features": "refold.shapes",
    "vessel_features": "refold.vessel",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'refold' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
