"""The features of grey level co-occurrence matrices, averaged over the directions."""

from collections.abc import Iterator, Sequence

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import kernel, subroutine
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.entropy import count_log_count, counts_log_counts, entropy
from refold.radiomics.engine.lanes import LANES, greater, lane_rows, lanes_of, load, store
from refold.radiomics.engine.levels import Binning
from refold.radiomics.engine.mcc import maximal_correlation, maximal_correlations
from refold.radiomics.engine.pairs import Matrices, count_pairs, most_shared_levels
from refold.radiomics.engine.region import FlatRegion
from refold.radiomics.engine.settings import FEATURES
from refold.radiomics.engine.sparse_pairs import count_direction

_MCC = FEATURES["glcm"].index("MCC")
# Mutual information is a difference of entropies; below this many bits it is their rounding.
_NO_INFORMATION = 2e-14

# Each direction's margins (a row), sums (a column) and MCC. `_sum_cells` describes the first two.
_Summary = tuple[Counts, Floats, Floats]


def glcm_features(
    region: FlatRegion, fine: Levels, binnings: Sequence[Binning], mcc: bool
) -> Iterator[Floats]:
    """For each binning, each feature's mean over the directions that have a pair of neighbours."""
    summaries = (
        (_all_directions_at_once(own, mcc) for own in count_pairs(region, fine, binnings))
        if binnings[0].histogram.size <= most_shared_levels(region)
        else [_one_direction_at_a_time(region, fine, own, mcc) for own in binnings]
    )
    for binning, summary in zip(binnings, summaries, strict=True):
        totals = np.zeros(len(FEATURES["glcm"]))
        directions = _add_directions(*summary, totals)
        means = totals / (directions or np.nan)
        if mcc and np.count_nonzero(binning.histogram) == 1:
            means[_MCC] = 1.0
        yield means


def _all_directions_at_once(matrices: Matrices, mcc: bool) -> _Summary:
    side = matrices.starts.size - 1
    margins, sums = lane_rows(4 * side, np.uint32), np.empty((3, LANES))
    _sum_cells(*matrices, margins, sums)
    correlations = maximal_correlations(matrices, margins[:side]) if mcc else np.full(LANES, np.nan)
    return margins.T.copy(), sums, correlations


def _one_direction_at_a_time(
    region: FlatRegion, fine: Levels, binning: Binning, mcc: bool
) -> _Summary:
    box, histogram = region.box_of(fine, binning.coarser), binning.histogram
    margins = np.zeros((region.offsets.size, 4 * histogram.size), np.uint32)
    sums, correlations = np.empty((3, len(margins))), np.full(len(margins), np.nan)
    _summarise(box, region.positions, region.offsets, histogram, mcc, margins, sums, correlations)
    return margins, sums, correlations


@kernel
def _sum_cells(
    starts: Voxels, columns: Voxels, pairs: Counts, margins: Counts, sums: Floats
) -> None:
    """Fills `margins` with the counts by i, by |i - j| and by i + j, one after another.

    `sums` gets the sum of c log2 c, the sum of c^2 and the greatest c, over the entries c of the
    whole matrix. There a pair counts as (i, j) and as (j, i), which are one entry if i = j.
    """
    side = starts.size - 1
    scratch = sums[0]
    terms = squares = peak = lanes_of(0, np.float64)
    for i in range(side):
        row = lanes_of(0, np.uint32)
        for cell in range(signed(starts[i]), signed(starts[i + 1])):
            j, count = signed(columns[np.uint64(cell)]), load(pairs, cell)
            row += count
            for margin in (j, side + i - j, 2 * side + i + j):
                store(margins, margin, load(margins, margin) + count)
            times, copies = (2, 1) if i == j else (1, 2)
            entry = lanes_of(count, np.float64) * times
            squares += copies * entry * entry
            peak = greater(peak, entry)
            terms += copies * counts_log_counts(count * times, scratch)
        store(margins, i, load(margins, i) + row)
    store(sums, 0, terms)
    store(sums, 1, squares)
    store(sums, 2, peak)


@kernel
def _summarise(
    box: Levels,
    positions: Voxels,
    offsets: Ints,
    histogram: Counts,
    mcc: bool,
    margins: Counts,
    sums: Floats,
    correlations: Floats,
) -> None:
    """Counts each direction's matrix, fills in what `_sum_cells` would, and then finds its MCC."""
    side = histogram.size
    for direction in range(offsets.size):
        starts, columns, pairs = count_direction(box, positions, offsets[direction], histogram)
        own, terms, squares, peak = margins[direction], 0.0, 0, 0
        for i in range(side):
            for cell in range(starts[i], starts[i + 1]):
                j, count = signed(columns[cell]), signed(pairs[cell])
                for margin in (i, j, side + i - j, 2 * side + i + j):
                    own[np.uint64(margin)] += count
                entry, copies = (2 * count, 1) if i == j else (count, 2)
                squares += copies * entry * entry
                peak = max(peak, entry)
                terms += copies * count_log_count(entry)
        sums[0, direction], sums[1, direction], sums[2, direction] = terms, squares, peak
        if mcc and peak:
            correlations[direction] = maximal_correlation(starts, columns, pairs, own[:side])


@kernel
def _add_directions(margins: Counts, sums: Floats, correlations: Floats, totals: Floats) -> int:
    """Adds each direction's features to `totals`, and returns how many directions have any."""
    directions = 0
    for index in range(len(margins)):
        terms, squares, peak = sums[0, index], sums[1, index], sums[2, index]
        if peak:
            directions += 1
            _add_features(margins[index], terms, squares, peak, correlations[index], totals)
    return directions


@subroutine
def _add_features(
    margins: Counts, terms: float, squares: float, peak: float, correlation: float, totals: Floats
) -> None:
    """The matrix is symmetric, so i and j have one distribution.

    Most features then follow from those of i + j and |i - j|: with T = Var(i + j) and
    C = E (i - j)^2, the variance is (T + C) / 4 and the covariance (T - C) / 4. Both of Haralick's
    HXY1 and HXY2 equal 2 HX.
    """
    side = margins.size // 4
    by_level, by_difference, by_sum = margins[:side], margins[side : 2 * side], margins[2 * side :]
    pairs = signed(0)  # a plain 0 would compile the functions below a second time, for a literal
    for difference in range(side):
        pairs += signed(by_difference[difference])
    entries = 2 * pairs
    joint_entropy = (count_log_count(entries) - terms) / entries
    level_entropy = entropy(by_level, entries)
    information = 2 * level_entropy - joint_entropy
    informative = information > _NO_INFORMATION
    sum_mean, tendency, shade, prominence = _moments(by_sum, pairs)
    difference_mean, difference_variance, _, _ = _moments(by_difference, pairs)
    contrast = difference_variance + difference_mean**2
    variance, covariance = (tendency + contrast) / 4, (tendency - contrast) / 4
    inverse, inverse_moment, normalised_moment, normalised, inverse_variance = _homogeneities(
        by_difference, pairs
    )
    features = (
        covariance + sum_mean**2 / 4,  # Autocorrelation
        prominence,
        shade,
        tendency,
        contrast,
        1.0 if peak == entries else covariance / variance,  # Correlation
        difference_mean,
        entropy(by_difference, pairs),
        difference_variance,
        inverse,
        inverse_moment,
        normalised_moment,
        normalised,
        -information / level_entropy if informative else 0.0,  # Imc1
        np.sqrt(-np.expm1(-2 * information)) if informative else 0.0,  # Imc2
        inverse_variance,
        sum_mean / 2,  # JointAverage
        squares / float(entries) ** 2,  # JointEnergy
        joint_entropy,
        correlation,  # MCC
        peak / entries,  # MaximumProbability
        sum_mean,
        entropy(by_sum, pairs),
        variance,  # SumSquares
    )
    for index in range(totals.size):
        totals[index] += features[index]


@subroutine
def _moments(counts: Counts, total: int) -> tuple[float, float, float, float]:
    """The mean, and the second to fourth central moments, of k when it occurs counts[k] times."""
    first = second = third = fourth = 0.0
    for k in range(counts.size):
        first += float(counts[k]) * k
    mean = first / total
    for k in range(counts.size):
        deviation = k - mean
        weighted_square = counts[k] * deviation * deviation
        second += weighted_square
        third += weighted_square * deviation
        fourth += weighted_square * deviation * deviation
    return mean, second / total, third / total, fourth / total


@subroutine
def _homogeneities(by_difference: Counts, pairs: int) -> tuple[float, float, float, float, float]:
    """Id, Idm, Idmn, Idn and InverseVariance.

    With k = |i - j| and G the highest level, they are the means of 1 / (1 + k), 1 / (1 + k^2),
    1 / (1 + (k / G)^2), 1 / (1 + k / G), and 1 / k^2 taken as 0 at k = 0.
    """
    highest = by_difference.size - 1.0
    inverse = moment = normalised_moment = normalised = inverse_variance = 0.0
    for difference in range(by_difference.size):
        count, k = float(by_difference[difference]), float(difference)
        inverse += count / (1 + k)
        moment += count / (1 + k * k)
        normalised_moment += count / (highest * highest + k * k)
        normalised += count / (highest + k)
        inverse_variance += count / (k * k) if difference else 0.0
    return (
        inverse / pairs,
        moment / pairs,
        normalised_moment * highest * highest / pairs,
        normalised * highest / pairs,
        inverse_variance / pairs,
    )
