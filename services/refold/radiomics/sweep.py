"""The two public ways to extract: at a set's own setting, or over settings and masks."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Floats
from refold.contours.aliases import Structure
from refold.errors import InputError
from refold.extraction import Extraction
from refold.imaging import Boundary, ImageSource
from refold.imaging.picture import outline_picture
from refold.io.dicom.acquisition import Acquisition
from refold.radiomics.case import load_case
from refold.radiomics.engine import Discretisation
from refold.radiomics.recipe import checked_parameters, resolve
from refold.radiomics.rows import compute_rows
from refold.radiomics.settings import RadiomicsSettings, check_bins
from refold.radiomics.sources import Quantity, find_sources
from refold.vessel import MaskSource


@dataclass(frozen=True, eq=False)
class Sweep:
    """A row of `values` for each (setting name, grow) in `keys`, and a column for each name.

    The other fields describe the case: the region's `volume` in ml, what a DICOM image's values
    are and how it was made, and a small `picture` of the outline on the image.
    """

    names: tuple[str, ...]
    keys: tuple[tuple[str, float], ...]
    values: Floats
    notes: tuple[str, ...]
    volume: float = np.nan
    quantity: Quantity | None = None
    acquisition: Acquisition = field(default_factory=dict)
    picture: NDArray[np.uint8] | None = field(default=None, repr=False)

    def at(self, bins: Discretisation, grow: float = 0) -> Extraction[None]:
        """One row with the sweep's notes. It has no features if the sweep lacks that row."""
        if (key := (bins.name, grow)) not in self.keys:
            return Extraction.of({}, self.notes)
        return Extraction(self.names, self.values[self.keys.index(key)], self.notes)


def extract_radiomics(
    image: ImageSource | None = None,
    mask: ImageSource | None = None,
    settings: RadiomicsSettings | None = None,
    *,
    folder: str | os.PathLike[str] | None = None,
    modality: str | None = None,
    series: str | None = None,
    structure: Structure | None = None,
    reference: ImageSource | None = None,
    lumen: MaskSource | None = None,
    outer: MaskSource | None = None,
) -> Extraction[None]:
    """Compute the radiomic features of one region, with PyRadiomics' names and values.

    Parameters
    ----------
    image, mask : path, SimpleITK image or ndarray
        An array is (z, y, x) or (y, x). An image array has voxels of 1 mm, and a mask array takes
        the image's grid. A mask's path may name a label map, an RTSTRUCT or a DICOM SEG.
    settings : RadiomicsSettings, optional
        The default is bins that suit the image's unit, with no preparation.
    folder : path, optional
        A patient's DICOM export, in place of `image` and `mask`. The image is the one that the
        contours were drawn on.
    modality, series : str, optional
        Which of a folder's images to read, in place of those in `settings`.
    structure : str, list of str or dict, optional
        The region in an RTSTRUCT or a SEG, in place of `settings.structure`.
    reference : path, SimpleITK image or ndarray, optional
        The sequence to register the image to, for `settings.registration`.
    lumen, outer : path, SimpleITK image, or a pair of one and a label or structure, optional
        The vessel's masks, for `settings.min_plaque_burden`.

    Returns
    -------
    Extraction

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(216.0).reshape(6, 6, 6)
    >>> mask = np.pad(np.ones((4, 4, 4), np.uint8), 1)
    >>> extract_radiomics(image, mask).as_dict()["original_firstorder_Mean"]
    107.5
    """
    settings = _choosing(settings, modality, series, structure)
    if quantity := find_sources(settings, image, mask, folder, reference is not None).quantity:
        settings = replace(settings, **settings.bins_to_suit(quantity.unit))
    own = [settings.discretisation]
    sweep = sweep_radiomics(
        image,
        mask,
        settings,
        own,
        [0],
        folder=folder,
        reference=reference,
        lumen=lumen,
        outer=outer,
        picture=False,
    )
    return sweep.at(settings.discretisation)


def sweep_radiomics(
    image: ImageSource | None = None,
    mask: ImageSource | None = None,
    settings: RadiomicsSettings | None = None,
    discretisations: Iterable[Discretisation] = (),
    grows: Iterable[float] = (0,),
    boundary: Boundary = "outer",
    *,
    folder: str | os.PathLike[str] | None = None,
    modality: str | None = None,
    series: str | None = None,
    in_mm: bool = False,
    structure: Structure | None = None,
    reference: ImageSource | None = None,
    lumen: MaskSource | None = None,
    outer: MaskSource | None = None,
    picture: bool = True,
) -> Sweep:
    """Compute one region's features at several discretisations and sizes of its mask.

    Parameters
    ----------
    image, mask, settings
        As for `extract_radiomics`.
    discretisations : iterable of Discretisation
        These take the place of the bins in `settings`.
    grows : iterable of int
        Voxels by which to dilate the mask, or to erode it if negative. 0 is the mask as drawn.
    boundary : {"outer", "both"}, default "outer"
        Whether a mask with a hole, such as a vessel wall, also moves its inner boundary.
    in_mm : bool, default False
        Whether `grows` are millimetres, which need not be whole.
    folder, modality, series, structure, reference, lumen, outer : optional
        As for `extract_radiomics`.
    picture : bool, default True
        Whether to draw the outline on the image.

    Returns
    -------
    Sweep
        Rows run by mask, then by discretisation, and do not depend on what else is asked for. A
        mask that keeps under a quarter of its voxels, or has no features, gives a note and no rows.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(216.0).reshape(6, 6, 6)
    >>> mask = np.pad(np.ones((4, 4, 4), np.uint8), 1)
    >>> from refold.radiomics import Discretisation, RadiomicsSettings
    >>> bins = [Discretisation("width", 25), Discretisation("count", 32)]
    >>> len(sweep_radiomics(image, mask, RadiomicsSettings(), bins, grows=[0, 1]).keys)
    4
    """
    discretisations, grows = list(dict.fromkeys(discretisations)), list(dict.fromkeys(grows))
    if not (discretisations and grows):
        raise InputError("A sweep needs at least one discretisation and one mask (0 is as drawn).")
    for bins in discretisations:
        check_bins(bins)
    settings = _choosing(settings, modality, series, structure)
    params = checked_parameters(settings)
    sources = find_sources(settings, image, mask, folder, is_registered=reference is not None)
    case = load_case(sources, params["setting"], reference, lumen, outer)
    recipe, recipe_notes = resolve(params, settings.engine == "fast", case.region)
    names, blocks, notes = compute_rows(case, recipe, discretisations, grows, boundary, in_mm)
    return Sweep(
        tuple(names),
        tuple(
            (bins.name, (float if in_mm else int)(grow))
            for grow in blocks
            for bins in discretisations
        ),
        np.vstack([np.empty((0, len(names))), *blocks.values()]),
        tuple(dict.fromkeys([*case.notes, *recipe_notes, *notes])),
        case.volume,
        sources.quantity,
        sources.acquisition(),
        outline_picture(case.scan, case.region) if picture else None,
    )


def _choosing(
    settings: RadiomicsSettings | None,
    modality: str | None,
    series: str | None,
    structure: Structure | None,
) -> RadiomicsSettings:
    settings = settings or RadiomicsSettings()
    return replace(
        settings,
        structure=settings.structure if structure is None else structure,
        modality=modality or settings.modality,
        series=series or settings.series,
    )
