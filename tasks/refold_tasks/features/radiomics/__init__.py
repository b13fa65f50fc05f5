"""The `radiomics` kind: PyRadiomics' features of each case, and how robust they are."""

from refold_tasks.features.radiomics.feature_set import RadiomicsFeatures

__all__ = ["RadiomicsFeatures"]
