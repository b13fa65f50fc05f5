"""Finding one plan's dose and structure set among a patient's files."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from refold.dvh.beams import check_complete, dosed_beams
from refold.dvh.dose import DoseFiles, summation_of
from refold.errors import InputError
from refold.io.dicom.fields import number
from refold.io.dicom.files import is_dicom, is_image_class, parsing, stated_class
from refold.io.dicom.index import files_under, read_index
from refold.io.dicom.objects import DicomObject, read_object

DoseType = Literal["physical", "effective", "either"]

_RT_CLASSES = "1.2.840.10008.5.1.4.1.1.481."
_WHOLE_COURSE = ("PLAN", "MULTI_PLAN", "PLAN_OVERVIEW")
_LISTED = 30
NAME_THE_FILES = "Move the others out, or name the files with `dose` and `rtstruct`."


@dataclass(frozen=True)
class PlanFiles:
    """The doses whose sum is the plan's dose, and its structure set."""

    doses: list[DoseFiles]
    structure_set: DicomObject
    notes: list[str]

    @property
    def dose_type(self) -> str:
        return self.doses[0][0].dose_type


def rt_files(folder: Path) -> list[Path]:
    """The DICOM files in a folder and below it, but for those that say that they are images."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    return [p for p in files_under(folder) if is_dicom(p) and not is_image_class(stated_class(p))]


def named_plan(dose: Path, rtstruct: Path, dose_type: DoseType | None) -> PlanFiles:
    structure_set, file = _read_as(rtstruct, "RTSTRUCT"), _read_as(dose, "RTDOSE")
    if dose_type in ("physical", "effective") and file.dose_type not in (dose_type, "error"):
        raise InputError(
            f"{dose} holds {file.dose_type} dose, where {dose_type} dose is needed. Export that, "
            "or change `dose_type`."
        )
    summation, notes = summation_of(file), []
    if summation not in (*_WHOLE_COURSE, "FRACTION", "BRACHY"):
        notes.append(f"The dose file holds a {summation} dose, which may be part of a plan.")
    return PlanFiles([[file]], structure_set, notes)


def _read_as(path: Path, modality: str) -> DicomObject:
    if (found := read_object(path)).modality != modality:
        known = found.modality in ("RTDOSE", "RTSTRUCT", "RTPLAN")
        what = f"an {found.modality} file" if known else "not a DICOM RT file"
        raise InputError(f"{path} is {what}, where an {modality} file is needed. Check the path.")
    return found


def find_plan(
    folder: Path, dose_type: DoseType | None, among: list[Path] | None = None
) -> PlanFiles:
    """The one plan in a folder. Where it has both types of dose, the default is the physical."""
    index = read_index(folder, rt_files(folder) if among is None else among)
    for file in index.unreadable:
        if file.sop_class.startswith(_RT_CLASSES):
            raise file.error
    files, rtplans = index.of("RTDOSE", "RTSTRUCT", "RTPLAN"), index.of("RTPLAN")
    try:
        doses, notes = _whole_dose(_candidates(index.of("RTDOSE"), dose_type), rtplans)
        users = [dose[0] for dose in doses] + rtplans
        return PlanFiles(doses, _structure_set(index.of("RTSTRUCT"), users), notes)
    except InputError as error:
        raise InputError(f"{folder} {error} It holds: {_listing(folder, files)}.") from None


def _plans_of(file: DicomObject) -> frozenset[str]:
    if file.modality == "RTDOSE":
        return file.references.plans
    return frozenset([file.uid] if file.modality == "RTPLAN" else [])


def _candidates(files: list[DicomObject], dose_type: DoseType | None) -> list[DoseFiles]:
    """The doses of one type that have a grid. Files that hold a plane each are one dose."""
    if not files:
        raise InputError("has no RTDOSE file. Export the plan's dose into it.")
    if not (files := [file for file in files if file.has_pixels]):
        raise InputError(
            "has no dose grid, and Refold does not use embedded histograms. Export the 3D dose."
        )
    wanted = (dose_type,) if dose_type in ("physical", "effective") else ("physical", "effective")
    if not (chosen := next((t for t in wanted if t in {f.dose_type for f in files}), None)):
        raise InputError(f"has no {' or '.join(wanted)} dose. Export it, or change `dose_type`.")
    doses: dict[Hashable, list[DicomObject]] = {}
    for file in files:
        if file.dose_type == chosen:
            with parsing(file.path):
                is_plane = (number(file.header, "NumberOfFrames") or 1) == 1
                shared = summation_of(file), _plans_of(file), dosed_beams(file)
            doses.setdefault(shared if is_plane else file, []).append(file)
    return list(doses.values())


def _whole_dose(
    doses: list[DoseFiles], rtplans: list[DicomObject]
) -> tuple[list[DoseFiles], list[str]]:
    plans = frozenset().union(*map(_plans_of, [dose[0] for dose in doses] + rtplans))
    if len(plans) > 1 and not (len(doses) == 1 and _plans_of(doses[0][0]) == plans):
        raise InputError(f"has files of {len(plans)} plans, and needs one. {NAME_THE_FILES}")
    if whole := [dose for dose in doses if summation_of(dose[0]) in _WHOLE_COURSE]:
        if len(whole) > 1:
            raise InputError(f"has the doses of {len(whole)} plans. {NAME_THE_FILES}")
        return whole, []
    for summation in ("FRACTION", "BEAM", "BRACHY"):
        if parts := [dose for dose in doses if summation_of(dose[0]) == summation]:
            return parts, check_complete([part[0] for part in parts], rtplans)
    raise InputError("has no dose of a whole plan or of its beams. Export the plan's dose.")


def _structure_set(found: list[DicomObject], users: list[DicomObject]) -> DicomObject:
    if not found:
        raise InputError("has no RTSTRUCT file. Export the plan's structure set into it.")
    if len(found) == 1:
        return found[0]
    used = [f for f in found if any(f.uid in user.references.structure_sets for user in users)]
    if len(used) != 1:
        raise InputError(
            f"has {len(found)} structure sets, and nothing says which is the plan's. "
            f"{NAME_THE_FILES}"
        )
    return used[0]


def _listing(folder: Path, files: list[DicomObject]) -> str:
    """Plans are numbered here, because their labels may hold the patient's name."""
    numbers = {uid: n for n, uid in enumerate(sorted({u for f in files for u in _plans_of(f)}), 1)}
    entries = []
    for file in files[:_LISTED]:
        facts = [file.modality]
        if file.modality == "RTDOSE":
            facts += [summation_of(file), *{file.dose_type} - {"physical"}]
        facts += [f"plan {numbers[uid]}" for uid in sorted(_plans_of(file))]
        entries.append(f"{file.path.relative_to(folder)} ({', '.join(facts)})")
    return "; ".join(entries + ["..."] * (len(files) > _LISTED)) or "no DICOM RT files"
