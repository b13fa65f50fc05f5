"""The science: estimators, splitters and feature extractors."""
