"""A class-weighted random forest whose trees bootstrap whole groups."""

from refold.forest.model import Forest, fit_forest, out_of_bag_importance

__all__ = ["Forest", "fit_forest", "out_of_bag_importance"]
