"""PyRadiomics' 107 default features, computed for many discretisations of one region.

Importing this package does not import Numba; calling either function does.
"""

from refold.radiomics.engine.features import intensity_features, shape_features
from refold.radiomics.engine.settings import FEATURES, INTENSITY_CLASSES, Discretisation

__all__ = [
    "FEATURES",
    "INTENSITY_CLASSES",
    "Discretisation",
    "intensity_features",
    "shape_features",
]
