"""A case's image and mask, found from headers and read on demand."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from refold.dvh.folder import NAME_THE_FILES, PlanFiles, find_plan
from refold.dvh.image import dose_image
from refold.errors import InputError
from refold.imaging import (
    ImageSource,
    check_header,
    image_files,
    read_acquisition,
    read_image,
)
from refold.imaging.structures import StructureFile, open_structures
from refold.io.dicom.acquisition import Acquisition, acquisition_of
from refold.io.dicom.calibration import Box
from refold.io.dicom.contents import Contents, Series, read_contents
from refold.io.dicom.files import is_dicom
from refold.io.dicom.stacks import Stack
from refold.io.dicom.values import SUV
from refold.io.dicom.volume import Volume, open_volume
from refold.io.images.reading import scan_of
from refold.io.images.scan import Scan
from refold.radiomics.pairing import check_folder, choose_image, choose_pair
from refold.radiomics.settings import ANY_UNIT, NO_UNIT, RadiomicsSettings


class Quantity(NamedTuple):
    """What a DICOM image's values are, by the names of the settings that demand it."""

    modality: str
    unit: str
    dose_type: str = ""

    def __str__(self) -> str:
        unit = "with no stated unit" if self.unit == NO_UNIT else f"in {self.unit}"
        return f"{self.dose_type} {self.modality} {unit}".strip()


@dataclass(frozen=True, eq=False)
class Sources:
    """`image` is as it was given, or opens a DICOM series, or is a plan whose doses are added."""

    image: ImageSource | Callable[[], Stack] | PlanFiles
    mask_source: ImageSource | StructureFile
    settings: RadiomicsSettings
    quantity: Quantity | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def mask(self) -> ImageSource | StructureFile:
        return open_structures(self.mask_source) or self.mask_source

    def read(self, around: Box | None = None) -> Scan:
        """The image. A DICOM series is not decoded yet."""
        if isinstance(self.image, PlanFiles):
            return Scan(dose_image(self.image))
        if callable(self.image):
            return scan_of(self._volume if around is None else self._laid_out(around))
        series, suv = self.settings.series, self.settings.suv
        return Scan(read_image(self.image, series=series, suv=suv, around=around))

    def check_image(self) -> None:
        """Make the checks that need no voxels."""
        if callable(self.image):
            _ = self._volume
        elif isinstance(self.image, str | os.PathLike):
            check_header(self.image, series=self.settings.series, suv=self.settings.suv)

    def acquisition(self) -> Acquisition:
        if callable(self.image):
            return acquisition_of(self._volume)
        if isinstance(self.image, str | os.PathLike):
            return read_acquisition(self.image, series=self.settings.series, suv=self.settings.suv)
        return {} if self.quantity is None else dict(self.quantity._asdict())

    @cached_property
    def _volume(self) -> Volume:
        return self._laid_out(None)

    def _laid_out(self, around: Box | None) -> Volume:
        assert callable(self.image)
        return open_volume(self.image(), suv=self.settings.suv, around=around)


def find_sources(
    settings: RadiomicsSettings,
    image: ImageSource | None = None,
    mask: ImageSource | None = None,
    folder: str | os.PathLike[str] | None = None,
    is_registered: bool = False,
) -> Sources:
    """From `image` and `mask`, or from a patient's `folder`.

    The mask of an image that `is_registered` was drawn on another, and says nothing about it.
    """
    if folder is not None and image is None and mask is None:
        sources = _in_folder(Path(folder), settings)
    elif folder is None and image is not None and mask is not None:
        sources = _named(image, mask, settings, is_registered)
    else:
        raise InputError("Give `image` and `mask`, or else a patient's `folder`.")
    if sources.quantity:
        _check_quantity(sources.quantity, settings)
    return sources


def _in_folder(folder: Path, settings: RadiomicsSettings) -> Sources:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    contents = read_contents(folder)
    if settings.dicom_modality == "RTDOSE" and settings.series is None:
        return _plan_dose(contents, settings)
    pair = choose_pair(contents, settings)
    mask = contents.structure_set(pair.outlines.path) or pair.outlines.path
    return _of_series(contents, pair.series, mask, settings, pair.notes)


def _plan_dose(contents: Contents, settings: RadiomicsSettings) -> Sources:
    check_folder(contents)
    try:
        plan = find_plan(contents.root, settings.dose_type, list(contents.plan_files))
    except InputError as error:
        remedy = "Move the others out, or name the files with `image` and `mask`."
        raise InputError(str(error).replace(NAME_THE_FILES, remedy)) from None
    mask, files = plan.structure_set.path, {file.path for dose in plan.doses for file in dose}
    for series in contents.series if len(plan.doses) == 1 else ():
        if set(series.files) == files:
            return _of_series(contents, series, mask, settings, tuple(plan.notes))
    quantity = Quantity("RTDOSE", "Gy", plan.dose_type)
    return Sources(plan, mask, settings, quantity, tuple(plan.notes))


def _named(
    image: ImageSource, mask: ImageSource, settings: RadiomicsSettings, is_registered: bool
) -> Sources:
    if not isinstance(image, str | os.PathLike):
        return Sources(image, mask, settings)
    files = image_files(path := Path(image))
    if not (path.is_dir() or is_dicom(path)):
        return Sources(image, mask, settings)
    own = [file for file in files if file.parent == path]
    drawn = open_structures(mask) if path.is_dir() and not is_registered else None
    is_chosen = settings.series or settings.modality or drawn
    contents = read_contents(path, own if own and not is_chosen else files)
    if all(series.modality == "RTDOSE" for series in contents.series):
        contents = read_contents(path, files)
    if not contents.series:
        # A lone localiser or screenshot is still an image, and the reader says why anything else
        # is not.
        return Sources(image, mask, settings)
    series = choose_image(contents, settings, drawn.source.references if drawn else None)
    return _of_series(contents, series, drawn or mask, settings)


def _of_series(
    contents: Contents,
    series: Series,
    mask: ImageSource | StructureFile,
    settings: RadiomicsSettings,
    notes: tuple[str, ...] = (),
) -> Sources:
    unit = SUV if settings.suv and series.modality == "PT" else series.unit or NO_UNIT
    quantity = Quantity(series.modality, unit, series.dose_type)
    return Sources(cache(partial(contents.stack, series)), mask, settings, quantity, notes)


def _check_quantity(found: Quantity, settings: RadiomicsSettings) -> None:
    if (settings.unit or ANY_UNIT).casefold() not in (ANY_UNIT, found.unit.casefold()):
        raise InputError(
            f"The image is {found}, and the set's unit is {settings.unit}. Their features do not "
            "compare. Give an image in that unit."
        )
    if found.dose_type and settings.dose_type not in (None, "either", found.dose_type):
        raise InputError(
            f"The image is {found}, where {settings.dose_type} dose is needed. Export that, or "
            "change `dose_type`."
        )
