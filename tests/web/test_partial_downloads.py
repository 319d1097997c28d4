"""A download that is not whole fails the run."""

import gzip

import pytest

from project import chain
from servers import web_server


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"n\n" + b"1\n" * 999)[:-12]), "cut off"),
        ((206, {}, b"n\n1\n"), "only a part"),
    ],
)
def test_part_of_a_download_is_not_the_file(project, answer, words):
    with web_server(lambda *_: answer) as (url, _):
        assert words in project.failure(chain(f'jvm:HttpExtractor ; jvm:url "{url}"', "probe:Collect"))
