"""An image of which only the parts that are asked for need be decoded."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from refold.io.dicom.calibration import Box
from refold.io.dicom.volume import Volume
from refold.io.images.from_dicom import grid_of, image_of
from refold.io.images.grid import Grid
from refold.io.images.itk import Image, Voxels, sitk

# Pixels kept on each side of the first box, so that a slightly wider one needs no decoding.
_MARGIN = 64


class Scan:
    """A SimpleITK image, or a DICOM series that decodes each plane when it is first needed."""

    def __init__(self, source: Image | Volume) -> None:
        self._source, self._planes = source, dict[int, Voxels]()
        self._window: Box = (slice(0, 0), slice(0, 0))  # the part of each plane that is kept
        if not isinstance(source, Volume):
            self.grid, self.is_float = Grid.of(source), "float" in source.GetPixelIDTypeAsString()
            return
        first = source.stack.source
        self.grid = replace(
            grid_of(source), frame_of_reference=first.frame_of_reference, series=first.series
        )
        self.is_float = source.layout.is_resampled or source.dtype.kind == "f"

    @cached_property
    def image(self) -> Image:
        """The whole image."""
        if isinstance(self._source, Volume):
            self._source = image_of(self._source)
            self._planes.clear()
        return self._source

    def voxels(self, box: Box) -> Voxels:
        """A copy of the voxels in a box."""
        if not isinstance(self._source, Volume):
            return np.array(sitk.GetArrayViewFromImage(self._source)[box])
        planes, inside = range(box[0].start, box[0].stop), self._in_window(box[1:])
        if absent := [number for number in planes if number not in self._planes]:
            decoded = self._source.voxels(slice(absent[0], absent[-1] + 1), self._window)
            self._planes.update(enumerate(decoded, absent[0]))
        return np.array([self._planes[number][inside] for number in planes])

    def _in_window(self, wanted: Box) -> Box:
        """Where these rows and columns lie in the window, which moves if it does not hold them."""
        pairs = zip(wanted, self._window, strict=True)
        if any(part.start < kept.start or part.stop > kept.stop for part, kept in pairs):
            self._window = tuple(slice(max(p.start - _MARGIN, 0), p.stop + _MARGIN) for p in wanted)
            self._planes.clear()
        pairs = zip(wanted, self._window, strict=True)
        return tuple(slice(part.start - kept.start, part.stop - kept.start) for part, kept in pairs)

    @cached_property
    def extremes(self) -> Voxels:
        """The least and the greatest value of the whole image."""
        voxels = sitk.GetArrayViewFromImage(self.image)
        return np.array([voxels.min(), voxels.max()])
