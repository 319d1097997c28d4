from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jvrunner.schema import duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("500ms", 0.5), (" 1.5 H ", 5400), ("2w", 1_209_600), ("PT5M", 300), ("P1DT1H0.5S", 90_000.5)],
)
def test_the_spellings(text, seconds):
    assert duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "0s", "-1s", "P", "PT1.2.3S", "5 minutes", "9" * 20 + "d", "9" * 400])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="a duration"):
        duration(text)


@given(st.integers(1, 10**15))
def test_milliseconds_are_exact(count):
    assert duration(f"{count}ms") == timedelta(milliseconds=count)
