"""Settings resolved for one image: which features, of which image types, from which engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from refold.errors import InputError
from refold.imaging import Region
from refold.radiomics.engine import FEATURES, INTENSITY_CLASSES, Discretisation
from refold.radiomics.parameters import validated
from refold.radiomics.settings import DEFAULT_BINS, RadiomicsSettings, bins_in

Options = Mapping[str, Any]
Selection = Mapping[str, tuple[str, ...]]

_SHAPE_2D = (
    "Elongation", "MajorAxisLength", "MaximumDiameter", "MeshSurface", "MinorAxisLength",
    "Perimeter", "PerimeterSurfaceRatio", "PixelSurface", "Sphericity",
)  # fmt: skip
_NEED_THICKNESS = (
    "Compactness1", "Compactness2", "Flatness", "LeastAxisLength", "Maximum2DDiameterColumn",
    "Maximum2DDiameterRow", "Maximum3DDiameter", "MeshVolume", "SphericalDisproportion",
    "Sphericity", "SurfaceArea", "SurfaceVolumeRatio",
)  # fmt: skip
_DEFAULT_FEATURES = {**FEATURES, "shape2D": _SHAPE_2D}
# Each setting, the only value of it that the fast engine has, and the classes that read it.
_FAST_ONLY_AT = (
    ("distances", [1], ("glcm", "gldm", "ngtdm")),
    ("weightingNorm", None, ("glcm", "glrlm")),
    ("symmetricalGLCM", True, ("glcm",)),
    ("gldm_a", 0, ("gldm",)),
)
# Refold passes the bins itself, and its masks are always 0 and 1.
_SET_BY_REFOLD = ("binWidth", "binCount", "label", "label_channel")


@dataclass(frozen=True)
class ImageType:
    """A filter, the options in force under it, and any bins that it sets for itself."""

    name: str
    options: Options
    bins: Discretisation | None


@dataclass(frozen=True)
class Recipe:
    options: Options
    image_types: tuple[ImageType, ...]
    shape: Selection
    intensity: Selection
    fast: bool
    unmeasured: frozenset[str] = frozenset()

    def is_unmeasured(self, selection: Selection) -> list[bool]:
        """For each feature, whether it needs a spacing that the image's header does not give."""
        return [f"{name}_{f}" in self.unmeasured for name in selection for f in selection[name]]

    def is_fast(self, name: str, options: Options) -> bool:
        """Whether the fast engine covers the class `name` under these options."""
        features = self.shape.get(name) or self.intensity[name]
        if not (self.fast and set(features) <= set(FEATURES.get(name, ()))):
            return False
        return all(
            options.get(key, value) == value
            for key, value, classes in _FAST_ONLY_AT
            if name in classes
        )


def flat_axis(options: Options) -> int | None:
    """The axis across which force2D parts the slices."""
    return options.get("force2Ddimension", 0) if options.get("force2D") else None


def has_fast_textures(settings: RadiomicsSettings) -> bool:
    """Whether the fast engine covers the settings that apply to the whole case."""
    options = checked_parameters(settings)["setting"]
    usual = all(options.get(key, value) == value for key, value, _ in _FAST_ONLY_AT)
    return settings.engine == "fast" and usual


def possible_names(settings: RadiomicsSettings) -> list[str] | None:
    """Every name that a 2D or 3D image could give; None where filters name images of their own."""
    params = checked_parameters(settings)
    if set(params["imageType"]) - {"Original"}:
        return None
    chosen = params["featureClass"]
    classes = [name for name in _DEFAULT_FEATURES if name in chosen or not chosen]
    if "shape" in classes and "shape2D" not in classes:
        classes.append("shape2D")
    return feature_names("original", _select(classes, chosen))


def feature_names(image_name: str, selection: Selection) -> list[str]:
    return [f"{image_name}_{name}_{feature}" for name in selection for feature in selection[name]]


def checked_parameters(settings: RadiomicsSettings) -> Mapping[str, Any]:
    if not settings.params:
        return {"setting": {}, "imageType": {}, "featureClass": {}}
    return validated(settings.params)


def resolve(params: Mapping[str, Any], fast: bool, region: Region) -> tuple[Recipe, list[str]]:
    """The recipe for an image like that of `region`, and notes on where it leaves the file."""
    if len(region.grid.shape) == 2:
        params = _without_force2d(params)
    setting, chosen = params["setting"], params["featureClass"]
    options = _options(setting)
    names = sorted(params["imageType"] or ["Original"], key=lambda name: (name != "Original", name))
    types = tuple(_image_type(name, params["imageType"].get(name, {}), setting) for name in names)
    shapes, notes = _shape_classes(chosen, options, region)
    intensity = [name for name in INTENSITY_CLASSES if name in chosen or not chosen]
    if options.get("additionalInfo"):
        notes.append(
            "additionalInfo asks for PyRadiomics' diagnostics columns, which are not features and "
            "are not written. Set it to false."
        )
    notes += _flat_wavelet_notes(types, region.grid.shape)
    unmeasured, more = _unmeasured(region.grid.record.measured, options, types)
    selections = _select(shapes, chosen), _select(intensity, chosen)
    return Recipe(options, types, *selections, fast, unmeasured), notes + more


def _flat_wavelet_notes(types: tuple[ImageType, ...], shape: tuple[int, ...]) -> list[str]:
    thin = {axis for axis, length in enumerate(shape) if length == 1}
    return [
        "The image is one slice, so the wavelet images that are high-pass across slices hold only "
        "rounding error, and their features mean nothing. Set force2D in the parameter file."
        for kind in types
        if kind.name == "Wavelet" and thin - {flat_axis(kind.options)}
    ]


def _without_force2d(params: Mapping[str, Any]) -> Mapping[str, Any]:
    """A 2D image is one slice already, and PyRadiomics would drop one of its two axes."""

    def kept(section: Options) -> Options:
        return {key: value for key, value in section.items() if not key.startswith("force2D")}

    types = {name: kept(own) for name, own in params["imageType"].items()}
    return {**params, "setting": kept(params["setting"]), "imageType": types}


def _unmeasured(
    measured: int, options: Options, types: tuple[ImageType, ...]
) -> tuple[frozenset[str], list[str]]:
    """The features that need a spacing which the header does not give, and a note on them."""
    if measured == 3:
        return frozenset(), []
    unmeasured = frozenset(f"shape_{feature}" for feature in _NEED_THICKNESS)
    if measured:
        return unmeasured, [
            "The image is one slice, and its header gives no thickness. VoxelVolume is the "
            "region's area in mm², and the shape features that need a thickness are missing."
        ]
    if options.get("resampledPixelSpacing") or any(kind.name == "LoG" for kind in types):
        raise InputError(
            "The image's header gives no pixel spacing, which resampledPixelSpacing and the LoG "
            "filter need. Export it with its calibration, or remove those from the parameter file."
        )
    shapes = (f"{name}_{f}" for name in ("shape", "shape2D") for f in _DEFAULT_FEATURES[name])
    return unmeasured.union(shapes, ["firstorder_TotalEnergy"]), [
        "The image's header gives no pixel spacing for the region, so its shape features and "
        "TotalEnergy are missing. Export it with its calibration."
    ]


def _options(section: Options) -> Options:
    return {k: v for k, v in section.items() if v is not None and k not in _SET_BY_REFOLD}


def _image_type(name: str, own: Options, setting: Options) -> ImageType:
    bins = bins_in(own)
    if bins is None and "binCount" in own and "binCount" in setting:
        bins = DEFAULT_BINS
    return ImageType(name, _options({**setting, **own}), bins)


def _select(classes: list[str], chosen: Mapping[str, Any]) -> Selection:
    """The chosen features in an order that does not depend on the file's; deprecated ones last."""
    selection = {}
    for name in classes:
        defaults = _DEFAULT_FEATURES[name]
        wanted = set(chosen.get(name) or defaults)
        ordered = [feature for feature in defaults if feature in wanted]
        selection[name] = (*ordered, *sorted(wanted.difference(defaults)))
    return selection


def _shape_classes(
    chosen: Mapping[str, Any], options: Options, region: Region
) -> tuple[list[str], list[str]]:
    dimension = len(region.grid.shape)
    own, other = ("shape", "shape2D") if dimension == 3 else ("shape2D", "shape")
    if other not in chosen:
        return [own] if own in chosen or not chosen else [], []
    if dimension == 3 and options.get("force2D"):
        if region.voxels.shape[options.get("force2Ddimension", 0)] > 1:
            raise InputError(
                "shape2D needs a region of one slice along force2Ddimension, and this one has "
                "more. Ask for shape in its place."
            )
        return [name for name in (own, other) if name in chosen], []
    if own not in chosen and (chosen[other] or dimension == 3):
        remedy = " or, for a region of one slice, set force2D" if dimension == 3 else ""
        raise InputError(
            f"The parameter file asks for {other} features, but the image is {dimension}D. "
            f"Ask for {own}{remedy}."
        )
    return [own], [f"The image is {dimension}D, so it has {own} features and not {other}."]
