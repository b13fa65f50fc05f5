"""The images of each of PyRadiomics' image types, within a box."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from refold.errors import InputError
from refold.imaging import Region
from refold.imaging.region import Box, enclosing_box, padded, shifted
from refold.io.images.itk import Image, Voxels, sitk
from refold.io.images.scan import Scan
from refold.radiomics.filters.laplacian import laplacian_in
from refold.radiomics.pyradiomics import running_pyradiomics
from refold.radiomics.recipe import ImageType

Images = Iterator[tuple[str, Voxels]]

# These map each voxel by itself, on a scale that the image's largest magnitude sets.
_POINTWISE = ("Square", "SquareRoot", "Logarithm", "Exponential")


def filtered_regions(
    scan: Scan, regions: Sequence[Region], kind: ImageType
) -> Iterator[tuple[str, list[Voxels]]]:
    """Each image of one type by name, cut to the bounding box of each region."""
    box = enclosing_box(*regions)
    for name, voxels in _images(scan, regions[0], box, kind):
        yield name, [voxels[shifted(region.box, box)] for region in regions]


def _images(scan: Scan, region: Region, box: Box, kind: ImageType) -> Images:
    if kind.name == "Original":
        yield "original", scan.voxels(box)
    elif kind.name == "Wavelet":
        yield from _wavelets(scan, box, kind)
    elif kind.name == "LoG":
        yield from _laplacians(scan, box, kind)
    elif kind.name in _POINTWISE:
        voxels = scan.voxels(box)
        line = sitk.GetImageFromArray(np.append(voxels, scan.extremes)[np.newaxis])
        for name, mapped in _by_pyradiomics(line, (slice(0, 1), slice(0, voxels.size)), kind):
            yield name, mapped.reshape(voxels.shape)
    elif kind.name == "Gradient":
        yield from _in_window(scan, box, padded(box, [1] * len(box), scan.grid.shape), kind)
    else:
        mask = region.grid.image(region.within(region.whole_grid))
        yield from _by_pyradiomics(scan.image, box, kind, mask)


def _wavelets(scan: Scan, box: Box, kind: ImageType) -> Images:
    """The filters wrap around, so an axis is cut only where they reach neither end."""
    from refold.radiomics.filters.wavelets import reaches, wavelets_in

    shape, margins = scan.grid.shape, reaches(kind.options, len(box))
    fits = [
        n <= part.start and part.stop + n <= end
        for part, n, end in zip(box, margins, shape, strict=True)
    ]
    window = padded(box, np.where(fits, margins, shape).tolist(), shape)
    if all(fits):
        return wavelets_in(scan.voxels(window), kind.options)
    return _in_window(scan, box, window, kind)


def _in_window(scan: Scan, box: Box, window: Box, kind: ImageType) -> Images:
    near = scan.grid.window(window).image(scan.voxels(window))
    return _by_pyradiomics(near, shifted(box, window), kind)


def _laplacians(scan: Scan, box: Box, kind: ImageType) -> Images:
    for sigma in kind.options["sigma"]:
        if (voxels := laplacian_in(scan, box, sigma)) is not None:
            yield f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D", voxels
        else:
            one = replace(kind, options={**kind.options, "sigma": [sigma]})
            yield from _by_pyradiomics(scan.image, box, one)


def _by_pyradiomics(image: Image, box: Box, kind: ImageType, mask: Image = None) -> Images:
    with running_pyradiomics(f"apply the {kind.name} filter") as radiomics:
        apply = getattr(radiomics.imageoperations, f"get{kind.name}Image")
        images = [
            (name, sitk.GetArrayViewFromImage(result)[box].copy())
            for result, name, _ in apply(image, mask, **kind.options)
        ]
    # PyRadiomics passes over a filter that does not fit the image.
    if not images:
        raise InputError(
            f"The {kind.name} filter does not fit an image of {image.GetSize()} voxels. "
            + (
                "It needs 4 voxels, and more than sigma, along each axis. Lower sigma, raise "
                "padDistance if the image is resampled or cropped, or remove the filter."
                if kind.name == "LoG"
                else "Remove it from the parameter file."
            )
        )
    return iter(images)
