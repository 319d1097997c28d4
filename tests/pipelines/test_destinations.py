"""`validate` refuses a pipeline that would overwrite its own output, or read it."""

import pytest

from project import chain

READ = 'jvm:TableExtractor ; jvm:source "in"'


@pytest.mark.parametrize(
    "other", ['jvm:CSVFileLoader ; jvm:file "./out"', 'jvm:SQLiteLoader ; jvm:file "out" ; jvm:table "t"']
)
def test_two_writers_of_one_file_are_refused(project, other):
    (fault,) = project.faults(chain(READ, 'jvm:CSVFileLoader ; jvm:file "out"') + chain(READ, other))
    assert "both write out" in fault.message


@pytest.mark.parametrize(
    ("glob", "file", "refused"),
    [("*.csv", "all.csv", True), ("**/*.csv", "all.csv", True), ("*.csv", "out/all.csv", False)],
)
def test_a_glob_may_not_take_in_the_output(project, glob, file, refused):
    assert (
        bool(project.faults(chain(READ.replace('"in"', f'"{glob}"'), f'jvm:CSVFileLoader ; jvm:file "{file}"')))
        == refused
    )
