"""Past a number of rows, an SVM keeps no kernel matrix, and is the same machine."""

import numpy as np
import pytest

from allocations import with_peak
from refold import arrays
from refold.learners import svm
from refold.model_selection.cases import Cases
from refold.model_selection.pipeline import Pipeline
from refold.model_selection.targets.binary import BinaryTarget


def fitted(kernel, rows):
    y = np.arange(rows) % 2.0
    x = np.random.default_rng(0).normal(size=(rows, 4)) + y[:, None] * [2, 1, 0, 0]
    cases = Cases(x, BinaryTarget(y, ["no", "yes"]), np.arange(rows), np.zeros(4, bool))
    pipeline = Pipeline(svm.SupportVectorMachine(kernel=kernel), inner_folds=2)
    fit = pipeline.fit(cases, 1 + np.arange(rows) % 3.0, np.random.default_rng(1)).fit
    return fit.chosen, fit.effects, fit.model.predict(x)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_it_is_the_same_machine_in_little_memory(kernel, monkeypatch):
    rows = 800
    expected = fitted(kernel, rows)
    monkeypatch.setattr(svm, "_MOST_ROWS_KEPT", 100)
    monkeypatch.setattr(arrays, "CELLS_AT_ONCE", 10_000)
    found, peak = with_peak(lambda: fitted(kernel, rows))
    assert peak < 8 * rows**2 / 4
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_a_wide_table_keeps_its_kernel_and_counts_its_memory(monkeypatch):
    monkeypatch.setattr(svm, "_MOST_ROWS_KEPT", 10)
    narrow, wide = (svm._Problem(np.ones((100, n)), np.ones(100), "rbf") for n in (4, 5))
    assert (narrow._gram, wide._gram.shape) == (None, (100, 100))
    memory = svm.SupportVectorMachine().memory
    assert memory(10_000, 500) - memory(10_000, 499) > 8 * 10_000**2
