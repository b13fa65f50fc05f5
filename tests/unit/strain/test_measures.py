import statistics

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from refold.strain import strain_features
from unit.strain.exports import AVC, DEPTHS, PEAKS, integral, trace_text, triangles

SEGMENTS = {"4ch": "BS MS AS AL ML BL", "2ch": "BI MI AI AA MA BA", "3ch": "BP MP AP AAs MAs BAs"}
SIDES = {"4ch": ("S", "L"), "2ch": ("I", "A"), "3ch": ("As", "P")}


def closed_form(view, depths, peaks):
    segments, (first, second) = SEGMENTS[view].split(), SIDES[view]
    avc, peak = integral(depths, peaks, AVC), integral(depths, peaks, peaks)
    expected = {"Tavc": AVC, "dP": np.ptp(depths), "dTpeak": np.ptp(peaks)}
    families = {"P": -depths, "Tpeak": peaks, "Iavc": avc, "Ipeak": peak, "E": peak - avc}
    for name, values in families.items():
        own = dict(zip(segments, values, strict=True))
        if name not in ("P", "Tpeak"):
            own |= {side: sum(own[level + side] for level in "BMA") for side in (first, second)}
            own[f"{first}-{second}"] = own[first] - own[second]
        own |= {"Mean": statistics.mean(values), "Std": statistics.stdev(values)}
        expected |= {f"{name}_{key}": value for key, value in own.items()}
    return {f"{view}_{name}": value for name, value in expected.items()}


def agree(values, expected):
    """A sum of 2 ms samples is off its integral by at most a sample at each end."""
    for name, value in expected.items():
        family, _, part = name[4:].partition("_")
        segments = 3 if set(part.split("-")) <= set(SIDES[name[:3]]) else 1
        tolerance = 0.035 * segments if family in ("Iavc", "Ipeak", "E") else 1e-7
        assert values[name] == approx(value, abs=tolerance), name


def test_all_156_features_match_their_closed_forms(read):
    views = {view: (np.roll(DEPTHS, n), np.roll(PEAKS, -n)) for n, view in enumerate(SEGMENTS)}
    values, notes = read(**{f"a{view}": trace_text(triangles(*views[view])) for view in views})
    expected = {k: v for view in views for k, v in closed_form(view, *views[view]).items()}
    assert (len(values), sorted(values.index), notes) == (156, sorted(expected), "")
    agree(values, expected)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_any_triangles_match_their_closed_forms(read, seed):
    rng = np.random.default_rng(seed)
    depths, peaks = rng.uniform(5.5, 22, 6), 0.02 * rng.integers(5, 38, 6)
    agree(read(trace_text(triangles(depths, peaks)))[0], closed_form("4ch", depths, peaks))


def test_a_weak_segment_has_zero_integrals_and_no_peak_time(read):
    values, notes = read(trace_text(triangles([4, *DEPTHS[1:]])))
    assert values[["4ch_P_BS", "4ch_Iavc_BS", "4ch_Ipeak_BS", "4ch_E_BS"]].tolist() == approx(
        [-4, 0, 0, 0]
    )
    assert values.filter(like="4ch").isna().loc[lambda missing: missing].index.tolist() == [
        "4ch_Tpeak_BS"
    ]
    assert values[["4ch_Tpeak_Mean", "4ch_dTpeak"]].tolist() == approx([PEAKS[1:].mean(), 0.3])
    assert "4ch BS: strain never reaches -5%" in notes


def test_timings_override_the_markers_in_seconds_or_milliseconds(read):
    values, _ = read(trace_text(), a2ch=trace_text(), onset={"a4ch": 0.14}, avc={"a2ch": 300})
    names = ["4ch_Tpeak_BS", "4ch_Tavc", "2ch_Tpeak_BI", "2ch_Tavc"]
    assert values[names].tolist() == approx([0.16, 0.34, 0.2, 0.3])
    assert values["2ch_Iavc_AI"] == approx(integral(20, 0.34, 0.3), abs=0.03)


def test_the_order_of_the_colours_can_be_set(read):
    reverse = {"a2ch": SEGMENTS["2ch"].split()[::-1]}
    values, _ = read(a2ch=trace_text(), order=reverse, views=["a2ch"])
    assert len(values) == 52
    agree(values, closed_form("2ch", DEPTHS[::-1], PEAKS[::-1]))


def test_both_real_files_read(public_data):
    text = strain_features(public_data / "strain" / "echopac_traces.txt", views=["a4ch"])
    book = strain_features(workbook=public_data / "strain" / "echopac_three_views.xml")
    for result, count, expected in (
        (text, 52, {"4ch_Tavc": 0.33, "4ch_P_AS": -25.524, "4ch_Tpeak_AS": 0.325}),
        (book, 156, {"3ch_Tavc": 0.377, "4ch_P_BS": -11.445, "4ch_Tpeak_BS": 0.3498}),
    ):
        assert (np.isfinite(result.values).sum(), result.notes) == (count, ())
        for name, value in expected.items():
            assert result.values[result.names.index(name)] == approx(value, rel=1e-3, abs=0.002)
