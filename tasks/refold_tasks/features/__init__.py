"""The kinds of feature set."""
