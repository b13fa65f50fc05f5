"""First-order statistics. Only entropy and uniformity depend on the discretisation."""

from math import sqrt

from refold.arrays import Floats
from refold.compiled import kernel
from refold.radiomics.engine.arrays import Counts
from refold.radiomics.engine.entropy import entropy
from refold.radiomics.engine.quantiles import quantiles


def value_statistics(
    values: Floats, least: float, greatest: float, voxel_shift: float, voxel_volume: float
) -> dict[str, float]:
    """The 16 statistics of the intensities themselves."""
    p10, p25, median, p75, p90 = quantiles(values, least, greatest, (0.1, 0.25, 0.5, 0.75, 0.9))
    mean = values.mean()
    deviation, variance, third, fourth = _central_moments(values, mean)
    mean_square = variance + (mean + voxel_shift) ** 2
    return {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": values.size * mean_square,
        "InterquartileRange": p75 - p25,
        "Kurtosis": fourth / variance**2 if variance else 0.0,
        "Maximum": greatest,
        "MeanAbsoluteDeviation": deviation,
        "Mean": mean,
        "Median": median,
        "Minimum": least,
        "Range": greatest - least,
        "RobustMeanAbsoluteDeviation": _deviation_between(values, p10, p90),
        "RootMeanSquared": sqrt(mean_square),
        "Skewness": third / variance**1.5 if variance else 0.0,
        "TotalEnergy": values.size * mean_square * voxel_volume,
        "Variance": variance,
    }


def histogram_statistics(histogram: Counts) -> dict[str, float]:
    return dict(zip(("Entropy", "Uniformity"), _entropy_and_uniformity(histogram), strict=True))


@kernel
def _deviation_between(values: Floats, low: float, high: float) -> float:
    """The mean absolute deviation of the values from `low` to `high`; NaN if there are none."""
    count, total, deviation = 0, 0.0, 0.0
    for voxel in range(values.size):
        inside = (low <= values[voxel]) & (values[voxel] <= high)
        count += inside
        total += values[voxel] * inside
    mean = total / count
    for voxel in range(values.size):
        inside = (low <= values[voxel]) & (values[voxel] <= high)
        deviation += abs(values[voxel] - mean) * inside
    return deviation / count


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
