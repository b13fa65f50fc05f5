"""The report: one page, made of a section for each step."""
