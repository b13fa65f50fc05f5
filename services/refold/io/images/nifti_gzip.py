"""The usual .nii.gz file, inflated by libdeflate, which is several times faster than ITK."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from refold.io.images.itk import Image, Voxels, sitk, with_metadata

_DATATYPES = {
    "2": "u1", "4": "<i2", "8": "<i4", "16": "<f4", "64": "<f8", "256": "i1", "512": "<u2",
    "768": "<u4",
}  # fmt: skip
_LITTLE_ENDIAN_HEADER = (348).to_bytes(4, "little")
_SCALE_AT, _MAGIC = 112, slice(344, 348)
_LEAST_SLOPE = 1e-15  # ITK has rules of its own for one that is about 0


def read_plain_gzip(path: Path, header: Any) -> Image | None:
    """A whole file of finite grey voxels. Any other is left to ITK and its checks."""
    code, shape = _DATATYPES.get(header.GetMetaData("datatype")), header.GetSize()[::-1]
    is_grey = header.GetNumberOfComponents() == 1 and len(shape) <= 3
    if not (path.name.lower().endswith(".nii.gz") and code and is_grey):
        return None
    import imagecodecs

    start = int(float(header.GetMetaData("vox_offset")))
    size = start + math.prod(shape) * np.dtype(code).itemsize
    try:
        content = imagecodecs.gzip_decode(path.read_bytes(), out=np.empty(size, np.uint8).data)
    except imagecodecs.DeflateError:
        return None
    if len(content) != size or bytes(content[:4]) != _LITTLE_ENDIAN_HEADER:
        return None
    voxels = np.frombuffer(content, code, offset=start).reshape(shape)
    # The header's own numbers, since ITK's metadata rounds them. NaN stands for none.
    slope, intercept = np.nan_to_num(
        np.frombuffer(content, "<f4", 2, _SCALE_AT), posinf=0, neginf=0
    ).tolist()
    if slope not in (0, 1) or intercept:
        if abs(slope) < _LEAST_SLOPE or bytes(content[_MAGIC]) != b"n+1\0":
            return None
        voxels = _rescaled(voxels, slope, intercept)
    if voxels.dtype.kind == "f" and not np.isfinite(voxels).all():
        return None
    image = sitk.GetImageFromArray(voxels, isVector=False)
    image.SetSpacing(header.GetSpacing())
    image.SetOrigin(header.GetOrigin())
    image.SetDirection(header.GetDirection())
    return with_metadata(image, header)


def _rescaled(stored: Voxels, slope: float, intercept: float) -> Voxels:
    """As ITK does: whole numbers become float32, and the arithmetic is in float64."""
    voxels = stored.astype(stored.dtype if stored.dtype.kind == "f" else np.float32)
    with np.errstate(all="ignore"):
        for plane in voxels:
            plane[...] = plane.astype(float) * slope + intercept
    return voxels
