"""First-order statistics. Only entropy and uniformity depend on the discretisation."""

from math import nan, sqrt

from refold.arrays import Floats
from refold.compiled import kernel
from refold.radiomics.engine.arrays import Counts
from refold.radiomics.engine.entropy import entropy


def value_statistics(
    values: Floats, ordered: Floats, voxel_shift: float, voxel_volume: float
) -> dict[str, float]:
    """The 16 statistics of the intensities themselves; `ordered` is `values` sorted."""
    p10, p25, median, p75, p90 = (_quantile(ordered, q) for q in (0.1, 0.25, 0.5, 0.75, 0.9))
    mean = values.mean()
    deviation, variance, third, fourth = _central_moments(values, mean)
    middle = ordered[ordered.searchsorted(p10, "left") : ordered.searchsorted(p90, "right")]
    mean_square = variance + (mean + voxel_shift) ** 2
    return {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": values.size * mean_square,
        "InterquartileRange": p75 - p25,
        "Kurtosis": fourth / variance**2 if variance else 0.0,
        "Maximum": ordered[-1],
        "MeanAbsoluteDeviation": deviation,
        "Mean": mean,
        "Median": median,
        "Minimum": ordered[0],
        "Range": ordered[-1] - ordered[0],
        "RobustMeanAbsoluteDeviation": (
            _central_moments(middle, middle.mean())[0] if middle.size else nan
        ),
        "RootMeanSquared": sqrt(mean_square),
        "Skewness": third / variance**1.5 if variance else 0.0,
        "TotalEnergy": values.size * mean_square * voxel_volume,
        "Variance": variance,
    }


def histogram_statistics(histogram: Counts) -> dict[str, float]:
    return dict(zip(("Entropy", "Uniformity"), _entropy_and_uniformity(histogram), strict=True))


def _quantile(ordered: Floats, share: float) -> float:
    """NumPy's linear quantile to the last bit, which decides who counts in the robust deviation."""
    below, fraction = divmod((ordered.size - 1) * share, 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, ordered.size - 1)]
    gap = high - low
    return float(low + gap * fraction if fraction < 0.5 else high - gap * (1 - fraction))


@kernel
def _central_moments(values: Floats, mean: float) -> tuple[float, float, float, float]:
    """The means of |d|, d^2, d^3 and d^4, for d = value - mean."""
    first = second = third = fourth = 0.0
    for voxel in range(values.size):
        deviation = values[voxel] - mean
        square = deviation * deviation
        first += abs(deviation)
        second += square
        third += square * deviation
        fourth += square * square
    return first / values.size, second / values.size, third / values.size, fourth / values.size


@kernel
def _entropy_and_uniformity(histogram: Counts) -> tuple[float, float]:
    total, squares = 0, 0.0
    for level in range(histogram.size):
        total += histogram[level]
        squares += float(histogram[level]) ** 2
    return entropy(histogram, total), squares / float(total) ** 2
