"""The report's contact sheets of outlines, and its table of scanners."""

import math
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from refold.imaging.picture import OUTLINE, SIDE
from refold.phrases import listed
from refold_tasks.kinds.radiomics.review import CASES, OUTLYING_DEVIATIONS, OUTLYING_RATIO, PICTURES
from refold_tasks.report.blocks import FULL, RED, Block, Figure, Results, Table, shortened
from refold_tasks.store.files import read_arrays

if TYPE_CHECKING:
    from pandas import DataFrame

_ACROSS, _ON_A_SHEET = 10, 100
_GAP, _LABEL = 4, 24  # pixels beside and below each picture
_GREEN = (0, 190, 90)  # shows on dark and on bright tissue
_MOST_VALUES = 6
_HEADINGS = {
    "modality": "Modality",
    "unit": "Unit",
    "dose_type": "Type of dose",
    "manufacturer": "Manufacturer",
    "scanner": "Scanner",
    "software": "Software",
    "kernel": "Kernel",
    "reconstruction": "Reconstruction",
    "sequence": "Sequence",
    "tracer": "Tracer",
    "tube_voltage_kv": "Tube voltage (kV)",
    "field_strength_t": "Field strength (T)",
    "repetition_time_ms": "Repetition time (ms)",
    "echo_time_ms": "Echo time (ms)",
    "flip_angle_deg": "Flip angle (°)",
    "column_spacing_mm": "Pixel width (mm)",
    "row_spacing_mm": "Pixel height (mm)",
    "slice_thickness_mm": "Slice thickness (mm)",
    "slice_spacing_mm": "Slice spacing (mm)",
}


def review_blocks(results: Results) -> list[Block]:
    """Nothing for a job that was stored without its table of cases."""
    summary = results.summary
    if "outlying_volumes" not in summary:
        return []
    cases, blocks = results.table(CASES), list[Block]()
    if flagged := summary["outlying_volumes"]:
        blocks.append(
            f"Check what was outlined in {listed(flagged, 20)}. The volume is far from the median "
            f"of {cases['volume_ml'].median():.3g} ml: by more than {OUTLYING_DEVIATIONS:g} robust "
            f"standard deviations on a log scale, and a factor of {OUTLYING_RATIO:g}. No case is "
            "left out for this."
        )
    if summary["pictures"]:
        blocks += _contact_sheets(cases, read_arrays(results.step.work_folder / PICTURES))
    if keys := [key for key in _HEADINGS if key in cases]:
        columns = {
            "Setting": [_HEADINGS[key] for key in keys],
            "Values (cases)": [_described(cases[key].dropna().tolist()) for key in keys],
            "Not stated": [int(cases[key].isna().sum()) for key in keys],
        }
        caption = (
            f"Scanners and acquisition settings, from the DICOM headers. {CASES} has each case's."
        )
        blocks.append(Table(caption, columns))
    return blocks


def _described(values: list[Any]) -> str:
    counts = Counter(v if isinstance(v, str) else f"{v:.4g}" for v in values).most_common()
    if len(counts) > _MOST_VALUES and not isinstance(values[0], str):
        return f"{min(values):.4g} to {max(values):.4g}, median {np.median(values):.4g}"
    return listed([f"{value} ({count:,})" for value, count in counts], _MOST_VALUES)


def _contact_sheets(cases: "DataFrame", stored: dict[str, Any]) -> list[Block]:
    shown, pictures = cases.iloc[stored["rows"]], stored["pictures"]
    blocks: list[Block] = [
        "The pictures below are patient data, so share this report and its job only as you would "
        "the images. With pictures = false in the set, none is stored."
    ]
    for number, start in enumerate(range(0, len(shown), _ON_A_SHEET), 1):
        some = slice(start, min(start + _ON_A_SHEET, len(shown)))
        rows = math.ceil((some.stop - start) / _ACROSS)
        blocks.append(
            Figure(
                f"outlines_{number}",
                f"Outlines {start + 1} to {some.stop} of {len(cases):,}, each on the slice that "
                "holds most of it, at its own scale and contrast. Outlying volumes come first, in "
                "a red frame.",
                partial(_draw_sheet, shown.iloc[some], pictures[some], rows),
                (FULL, 0.1 + FULL * rows * (SIDE + _LABEL) / (_ACROSS * (SIDE + _GAP))),
            )
        )
    return blocks


def _draw_sheet(cases: "DataFrame", pictures: Any, rows: int, figure: Any) -> None:
    from matplotlib.patches import Rectangle

    palette = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)
    palette[OUTLINE] = _GREEN
    figure.set_layout_engine(None)
    axes = figure.add_axes((0.005, 0.005, 0.99, 0.99))
    labelled = zip(cases["id"], cases["volume_ml"], cases["outlying"], pictures, strict=True)
    for at, (name, volume, is_flagged, picture) in enumerate(labelled):
        top, left = at // _ACROSS * (SIDE + _LABEL), at % _ACROSS * (SIDE + _GAP)
        # Matplotlib resamples in doubles, so a whole sheet as one image would take 300 MB.
        axes.imshow(
            palette[picture], extent=(left, left + SIDE, top + SIDE, top), interpolation="none"
        )
        size = f"{volume:,.0f} ml" if volume >= 100 else f"{volume:.3g} ml"
        label = shortened(name, 16) + f"\n{size}" * bool(volume > 0)
        colour = RED if is_flagged else "black"
        axes.text(left + SIDE / 2, top + SIDE + 2, label, size=6, ha="center", va="top", c=colour)
        if is_flagged:
            axes.add_patch(
                Rectangle((left, top), SIDE, SIDE, fill=False, ec=RED, lw=2, clip_on=False)
            )
    axes.set(xlim=(0, _ACROSS * (SIDE + _GAP)), ylim=(rows * (SIDE + _LABEL), 0))
    axes.set_axis_off()
