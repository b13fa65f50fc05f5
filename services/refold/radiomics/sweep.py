"""The two public ways to extract: at a set's own setting, or over settings and masks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from refold.arrays import Floats
from refold.errors import InputError
from refold.imaging import Boundary, ImageSource
from refold.radiomics.case import load_case
from refold.radiomics.engine import Discretisation
from refold.radiomics.recipe import checked_parameters, resolve
from refold.radiomics.rows import compute_rows
from refold.radiomics.settings import RadiomicsSettings, check_bins
from refold.vessel import MaskSource


@dataclass(frozen=True, eq=False)
class Extraction:
    """One value for each name, and notes on whatever was changed or is doubtful."""

    names: tuple[str, ...]
    values: Floats
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Sweep:
    """A row of `values` for each (setting name, grow) in `keys`, and a column for each name."""

    names: tuple[str, ...]
    keys: tuple[tuple[str, int], ...]
    values: Floats
    notes: tuple[str, ...]


def extract_radiomics(
    image: ImageSource,
    mask: ImageSource,
    settings: RadiomicsSettings | None = None,
    *,
    reference: ImageSource | None = None,
    lumen: MaskSource | None = None,
    outer: MaskSource | None = None,
) -> Extraction:
    """The features of the mask as drawn, under PyRadiomics' names and with its values.

    `reference` is the sequence to register to; `lumen` and `outer` give the plaque burden.
    """
    settings = settings or RadiomicsSettings()
    own = [settings.discretisation]
    sweep = sweep_radiomics(
        image, mask, settings, own, [0], reference=reference, lumen=lumen, outer=outer
    )
    return Extraction(sweep.names, sweep.values[0], sweep.notes)


def sweep_radiomics(
    image: ImageSource,
    mask: ImageSource,
    settings: RadiomicsSettings,
    discretisations: Iterable[Discretisation],
    grows: Iterable[int],
    boundary: Boundary = "outer",
    *,
    reference: ImageSource | None = None,
    lumen: MaskSource | None = None,
    outer: MaskSource | None = None,
) -> Sweep:
    """The features at each discretisation, for the mask grown by each of `grows` (0 is as drawn).

    Rows run by mask, then by setting, and do not depend on what else is asked for. A grown mask
    that keeps under a quarter of its voxels, or has no features, gives a note and no rows.
    """
    discretisations, grows = list(dict.fromkeys(discretisations)), list(dict.fromkeys(grows))
    if not (discretisations and grows):
        raise InputError("A sweep needs at least one discretisation and one mask (0 is as drawn).")
    for bins in discretisations:
        check_bins(bins)
    params = checked_parameters(settings)
    case = load_case(image, mask, settings, params["setting"], reference, lumen, outer)
    recipe, recipe_notes = resolve(params, settings.engine == "fast", case.region)
    names, blocks, notes = compute_rows(case, recipe, discretisations, grows, boundary)
    return Sweep(
        tuple(names),
        tuple((bins.name, int(grow)) for grow in blocks for bins in discretisations),
        np.vstack([np.empty((0, len(names))), *blocks.values()]),
        tuple(dict.fromkeys([*case.notes, *recipe_notes, *notes])),
    )
