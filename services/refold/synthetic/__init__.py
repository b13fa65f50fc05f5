"""Synthetic cohorts with known, planted effects."""
