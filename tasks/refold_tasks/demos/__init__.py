"""Synthetic studies. Each module's `write(folder)` makes a cohort; NAME.toml is its study."""

from importlib import import_module, resources
from pathlib import Path

from refold.errors import InputError


def write_demo(name: str, folder: Path) -> Path:
    """Write the cohort and its study file into a new or empty folder, and return the study."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} is not empty. Name a new folder, so that nothing is overwritten."
        )
    folder.mkdir(parents=True, exist_ok=True)
    import_module(f"{__name__}.{name}").write(folder)
    study = folder / "study.toml"
    study.write_bytes(resources.files(__name__).joinpath(f"{name}.toml").read_bytes())
    return study
