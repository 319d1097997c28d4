"""The receipts of a destination that cannot hold them."""

from jvrunner import Receipts
from jvrunner.engine.commit.receipts import ReceiptsFolder


def test_a_busy_source_evicts_only_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr("jvrunner.engine.commit.receipts.KEPT_RECEIPTS", 3)
    folder = ReceiptsFolder(tmp_path)
    folder.add(Receipts({"rare": "a note"}, "quiet"))
    for number in range(7):
        folder.add(Receipts({str(number): ""}, "busy"))
    assert ReceiptsFolder(tmp_path).stored_receipts() == {"rare": "a note", "4": "", "5": "", "6": ""}


def test_a_line_that_a_crash_cut_short_spoils_no_other(tmp_path):
    ReceiptsFolder(tmp_path).add(Receipts({"a": "", "b": ""}, "source"))
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-3])
    ReceiptsFolder(tmp_path).add(Receipts({"c": ""}, "source"))
    assert ReceiptsFolder(tmp_path).stored_receipts(["a", "b", "c"]) == {"a": "", "c": ""}


def test_receipts_go_with_the_rows_that_are_replaced(tmp_path):
    folder = ReceiptsFolder(tmp_path)
    folder.add(Receipts({"old": ""}, "one"))
    folder.clear()
    folder.add(Receipts({"new": ""}, "other"))
    assert ReceiptsFolder(tmp_path).stored_receipts() == {"new": ""}
