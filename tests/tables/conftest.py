import pytest


@pytest.fixture(params=["whole", "small"])
def blocks(request):
    """Runs a test twice: with files read whole, and a few bytes at a time."""
    if request.param == "small":
        request.getfixturevalue("small_blocks")
