"""One patient's dose-volume metrics."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import get_args

from refold.contours.aliases import Structure
from refold.dvh.curve import Dvh
from refold.dvh.exports import export_histograms
from refold.dvh.folder import DoseType, PlanFiles, find_plan, named_plan
from refold.dvh.metrics import DEFAULT_METRICS, metric
from refold.dvh.plan import open_plan, plan_histograms
from refold.errors import InputError
from refold.extraction import Extraction

File = str | PathLike[str]
HIGHEST_PRESCRIPTION = 300
EFFECTIVE_UNASKED = "The dose is effective (weighted for biological effect), not physical."


def dvh_features(
    dose: File | None = None,
    rtstruct: File | None = None,
    *,
    folder: File | None = None,
    export: File | None = None,
    structures: Mapping[str, Structure] | None = None,
    metrics: Sequence[str] = DEFAULT_METRICS,
    prescription: float | None = None,
    dose_type: DoseType | None = None,
) -> Extraction[Dvh]:
    """Compute one patient's dose-volume metrics.

    Give `dose` with `rtstruct`, or `folder`, or `export`.

    Parameters
    ----------
    dose, rtstruct : path, optional
        A DICOM RTDOSE file and its RTSTRUCT file.
    folder : path, optional
        A patient's folder, in which those files are looked for.
    export : path, optional
        Histograms as text, from Eclipse or RayStation.
    structures : dict, optional
        For each name in the result, the structure's name or aliases in the file, or
        ``{"union": [...]}``. The default is every structure in the file.
    metrics : sequence of str, default DEFAULT_METRICS
        Names such as "volume", "Dmean", "D95" and "V20". docs/dvh.md lists them.
    prescription : float, optional
        The prescribed dose in Gy. It is used only where the file's dose is relative.
    dose_type : {"physical", "effective", "either"}, optional
        The type that a DICOM dose must have. The default is the physical dose where there is one.
        Each curve's `dose_type` says which was used.

    Returns
    -------
    Extraction
        Metrics named ``<structure>_<metric>``, in Gy, % and cc. `curves` holds each structure's
        `Dvh`.

    Examples
    --------
    >>> found = dvh_features(folder="patient01", structures={"heart": "Heart"})  # doctest: +SKIP
    >>> found.curves["heart"].share_receiving(20)  # doctest: +SKIP
    """
    check_sources(dose, rtstruct, folder, export)
    readers = {name: metric(name) for name in ([metrics] if isinstance(metrics, str) else metrics)}
    check_prescription(prescription)
    if export is not None:
        curves, notes = export_histograms(Path(export), structures, prescription)
    else:
        files = plan_files(dose, rtstruct, folder, dose_type)
        curves, notes = plan_histograms(files, structures, prescription)
        if files.dose_type == "effective" and dose_type != "effective":
            notes.append(EFFECTIVE_UNASKED)
    values: dict[str, float] = {}
    for structure, curve in curves.items():
        own = {name: read(curve) for name, read in readers.items()}
        notes += _notes(structure, curve, [name for name in own if math.isnan(own[name])])
        values |= {f"{structure}_{name}": value for name, value in own.items()}
    return Extraction.of(values, notes, curves)


def check_dvh_files(
    dose: File | None = None,
    rtstruct: File | None = None,
    *,
    folder: File | None = None,
    export: File | None = None,
    structures: Mapping[str, Structure] | None = None,
    prescription: float | None = None,
    dose_type: DoseType | None = None,
) -> None:
    """Raise what `dvh_features` would, as far as can be told without measuring anything."""
    check_prescription(prescription)
    if export is not None:
        export_histograms(Path(export), structures, prescription)
    else:
        open_plan(plan_files(dose, rtstruct, folder, dose_type), structures, prescription)


def plan_files(
    dose: File | None = None,
    rtstruct: File | None = None,
    folder: File | None = None,
    dose_type: DoseType | None = None,
) -> PlanFiles:
    if dose_type not in (None, *get_args(DoseType)):
        raise InputError(
            f"dose_type must be 'physical', 'effective' or 'either', not {dose_type!r}."
        )
    if folder:
        return find_plan(Path(folder), dose_type)
    return named_plan(Path(dose or ""), Path(rtstruct or ""), dose_type)


def check_prescription(prescription: float | None) -> None:
    if prescription is not None and not 0 < prescription <= HIGHEST_PRESCRIPTION:
        raise InputError(
            f"A prescription of {prescription:g} is not between 0 and {HIGHEST_PRESCRIPTION}. "
            "Give it in Gy."
        )


def check_sources(dose: object, rtstruct: object, folder: object, export: object) -> None:
    given = [source is not None for source in (dose, folder, export)]
    if sum(given) != 1 or (dose is None) != (rtstruct is None):
        raise InputError("Give `dose` with `rtstruct`, or `folder`, or `export`: one of the three.")


def _notes(structure: str, curve: Dvh, missing: list[str]) -> list[str]:
    if not curve.covered:
        return [f"100% of '{structure}' lies outside the dose grid, so its doses are missing."]
    notes = []
    if curve.covered < 1:
        notes.append(
            f"{100 * (1 - curve.covered):.3g}% of '{structure}' lies outside the dose grid. Its "
            "volume is the whole, and its other metrics describe the part inside."
        )
    if missing and math.isnan(curve.volume):
        notes.append(f"The export gives no volume for '{structure}': metrics in cc are missing.")
    elif missing:
        notes.append(
            f"'{structure}' has only {curve.covered_volume:.3g} cc, so it has no "
            f"{', '.join(missing)}."
        )
    return notes
