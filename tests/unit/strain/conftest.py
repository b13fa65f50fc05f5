import pandas as pd
import pytest

from refold.strain import strain_features


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Features and notes, from the text of each file."""
    folder = tmp_path_factory.mktemp("strain")

    def features(a4ch=None, **options):
        options["a4ch"] = a4ch
        for key in ("a4ch", "a2ch", "a3ch", "workbook"):
            if options.get(key):
                (folder / key).write_text(options[key], "utf-8")
                options[key] = folder / key
        result = strain_features(**options)
        return pd.Series(result.values, result.names), " ".join(result.notes)

    return features
