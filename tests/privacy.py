"""Searching a store for the name that the test files' headers give their patient."""

import zipfile

import pandas as pd

PATIENT = "Wxyzzy"


def _content(file):
    if file.suffix == ".parquet":
        return (
            pd.read_parquet(file)
            .select_dtypes(exclude="number")
            .drop_duplicates()
            .to_csv()
            .encode()
        )
    if file.suffix == ".npz":
        with zipfile.ZipFile(file) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return file.read_bytes()


def files_that_name_the_patient(store):
    """In any letter case, and in NumPy's four bytes to a letter too."""
    files = [file for file in store.rglob("*") if file.is_file()]
    assert files
    name = PATIENT.lower().encode()
    return [file for file in files if name in _content(file).replace(b"\0", b"").lower()]
