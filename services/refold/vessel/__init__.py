"""The geometry and composition of a vessel wall, from its masks."""

from refold.vessel.anatomy import MaskSource
from refold.vessel.features import VesselFeatures, vessel_features

__all__ = ["MaskSource", "VesselFeatures", "vessel_features"]
