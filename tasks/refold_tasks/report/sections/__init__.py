"""A module for each kind, whose `section` function says what the report shows of it."""
