"""What must be equal for two installations to give the same numbers."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version

_LIBRARIES = (
    "refold", "numpy", "scipy", "numba", "pandas", "scikit-learn", "statsmodels",
    "pyradiomics-bhklab", "simpleitk", "pydicom",
)  # fmt: skip


@cache
def computation_version() -> str:
    return version("refold")


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions
