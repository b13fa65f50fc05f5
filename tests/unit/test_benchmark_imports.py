"""The benchmarks are too slow for the suite, but a moved name should not break them unnoticed."""

import ast
import importlib
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[2] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_benchmark_imports_only_names_that_refold_has(script):
    for node in ast.walk(ast.parse(script.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("refold"):
            names = [each.name for each in node.names]
            module = importlib.__import__(node.module, fromlist=names)
            assert [name for name in names if not hasattr(module, name)] == []
