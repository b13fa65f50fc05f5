"""The kinds that a study may name. A kind's module is imported only when a study uses it."""

from importlib import import_module
from typing import Any

# The kind `dvh` is the class DvhFeatures in features/dvh, reported by report/sections/dvh.
KINDS = {
    "features": {
        "columns": "ColumnFeatures",
        "radiomics": "RadiomicsFeatures",
        "vessel": "VesselFeatures",
        "dvh": "DvhFeatures",
        "strain": "StrainFeatures",
        "ventricle": "VentricleFeatures",
        "remodeling": "RemodelingFeatures",
        "pca": "PcaFeatures",
    },
    "analyses": {
        "model": "ModelAnalysis",
        "describe": "DescribeAnalysis",
        "regression": "RegressionAnalysis",
        "ranking": "RankingAnalysis",
        "stability": "StabilityAnalysis",
        "component_stability": "ComponentStabilityAnalysis",
        "landmark_volume": "LandmarkVolumeAnalysis",
    },
}
DEMOS = ("carotid", "ntcp", "strain", "remodeling", "landmarks")


def step_class(family: str, kind: str) -> Any:
    return getattr(import_module(f"refold_tasks.{family}.{kind}"), KINDS[family][kind])
