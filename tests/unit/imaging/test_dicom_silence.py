import logging
import threading
import warnings
from pathlib import Path

import pytest
from pydicom.misc import warn_and_log

from refold.errors import InputError
from refold.io.dicom.files import parsing

FILE = Path("slice.dcm")


def test_what_pydicom_says_of_a_header_is_neither_warned_nor_logged(caplog):
    with warnings.catch_warnings(action="error"), caplog.at_level(logging.WARNING):
        with parsing(FILE):
            with parsing(FILE):
                pass
            warn_and_log("Invalid value: 'Doe^Jane'")
        assert not caplog.records
        with pytest.raises(UserWarning):
            warn_and_log("the user's own file")
    assert caplog.messages == ["the user's own file"]


def test_an_error_ends_the_silence():
    with pytest.warns(UserWarning, match="afterwards"):
        with pytest.raises(InputError, match="truncated or corrupt"), parsing(FILE):
            raise ValueError
        warnings.warn("afterwards", stacklevel=1)


def test_threads_that_take_turns_at_parsing_silence_only_themselves():
    entered, may_leave = threading.Event(), threading.Event()

    def parse():
        with parsing(FILE):
            entered.set()
            may_leave.wait()
            warn_and_log("the other thread's header")

    with warnings.catch_warnings(record=True, action="always") as shown:
        (other := threading.Thread(target=parse)).start()
        entered.wait()
        warnings.warn("meanwhile", stacklevel=1)
        with parsing(FILE):
            may_leave.set()
            other.join()
            warn_and_log("this thread's header")
        warnings.warn("afterwards", stacklevel=1)
    assert [str(each.message) for each in shown] == ["meanwhile", "afterwards"]
