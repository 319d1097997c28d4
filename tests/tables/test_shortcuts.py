"""Each quick way to read text gives what the plain rule gives."""

import random
import sys
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from jvrunner import Failure, Rejection
from jvrunner.formats.csv import cells
from jvrunner.formats.quoting import BadQuote, Quoting
from jvrunner.formats.reading import TableReading
from jvrunner.formats.text import decoded, text_of
from jvrunner.formats.threads import in_threads
from jvrunner.rows import lines_of
from jvrunner.schema import Base, Column, Numeric, RowType, ValueType
from jvrunner.values.cells import NULL_VALUES, CellReader, Spelling
from jvrunner.values.notation import has_lone, may_have_lone


def test_utf8_that_is_kept_is_what_decoding_gives():
    def outcome(chunks, keep_utf8):
        try:
            return "".join(map(text_of, decoded("x", chunks, "utf-8", keep_utf8=keep_utf8)))
        except Failure as failure:
            return failure.args

    rng = random.Random(1)
    parts = [each.encode() for each in "a\nü€😀\ufeff"] * 9 + [b"\xfc", b"\xe2", b"\x80", b"\xed\xa0\x80", b"\xc0\xaf"]
    for _ in range(1000):
        data, size = b"".join(rng.choices(parts, k=10)), rng.randint(1, 9)
        chunks = [data[start : start + size] for start in range(0, len(data), size)]
        assert outcome(chunks, True) == outcome(chunks, False), chunks


@pytest.mark.parametrize("escape", ['"', "\\"])
def test_quoting_is_judged_as_if_cell_by_cell(monkeypatch, escape):
    def outcome(text, final):
        try:
            return quoting.cut(text, final=final)
        except BadQuote as bad:
            return bad.offset, bad.problem

    quoting, cases = Quoting(",", '"', escape), []
    monkeypatch.setattr("jvrunner.formats.quoting._FEWEST_MENDED", 1)
    rng = random.Random(1)
    sound = ["", "a", '""', '"a,b"', '"a\r\nb\n"', '"a ""b"""', '"\\\\"']
    odd = [' "a" ', ' "a, b"', '5" a', '"a" b', '"', '"a\\"b"', '"\\""', "a\\", "\\\\", "\\N", " ", ' " a "']
    for _ in range(600):
        written = rng.choices(sound * rng.choice([1, 9]) + odd, k=rng.randint(1, 8))
        text = "".join(cell + rng.choice([",", ",", "\n", "\r\n", "\r"]) for cell in written).encode()
        cases.append(rng.choice([(text + b"\n", True), (text[: rng.randint(1, len(text))], False)]))
    quick = {case: outcome(*case) for case in cases}
    monkeypatch.setattr(quoting, "_paired_length", lambda *_: 0)
    monkeypatch.setattr("jvrunner.formats.quoting._matched_length", lambda *_: 0)
    assert quick == {case: outcome(*case) for case in cases}


def test_a_block_is_released_once_its_quoting_is_checked():
    text = b'1,"a" b\n' * 300 + b'2, "open\n'
    references = sys.getrefcount(text)
    Quoting(",", '"', '"').cut(text, final=False)
    assert sys.getrefcount(text) == references


@pytest.mark.parametrize("length", [*range(40, 48), 500])
def test_long_cells_are_whole_wherever_a_step_of_the_parser_ends(monkeypatch, length):
    monkeypatch.setattr("jvrunner.formats.csv_records._STEP_BYTES", 128)
    cell = "x" * length + "\r\ny"
    (batch,) = cells(iter([{"name": "x", "line": 1, "text": f'1,"{cell}"\n' * 40}]), ",", '"', None)
    assert batch["B"].to_pylist() == [cell] * 40
    assert lines_of(batch).to_pylist() == list(range(1, 81, 2))


def test_threads_give_all_results_that_come_before_an_error():
    def numbers():
        yield from range(20)
        raise Failure("broken")

    results = []
    with pytest.raises(Failure, match="broken"):
        results.extend(in_threads(str, numbers()))
    assert results == list(map(str, range(20)))


def amount(rng, mark, decorations):
    number = rng.randrange(10 ** rng.choice([1, 3, 4, 7, 19]))
    text = rng.choice([f"{number}", f"{number:,}"]) + rng.choice(["", ".", ".0", ".5", ".25", ".125"])
    if mark == ",":
        text = text.translate(str.maketrans(".,", ",."))
    return rng.choice(decorations).format(text)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("base", [Base.INTEGER, Base.DECIMAL, Numeric(12, 2)])
def test_numbers_read_by_their_forms_are_those_read_one_by_one(monkeypatch, base, mark):
    def read(batches):
        reader = CellReader(base, "", Spelling(decimal_mark=mark))
        return [(values.to_pylist(), unread and unread.to_pylist()) for values, unread in map(reader.read, batches)]

    rng = random.Random(1)
    decorations = ["-{}", "+{}", "({})", "{}-", "{} €", " {} ", "{}e3", "{}E-1", "{}%", "x{}", "NA", ""]
    styles = [["{}", *rng.sample(decorations, 2)] for _ in range(20)]
    batches = [pa.array([amount(rng, mark, style) for _ in range(50)]) for style in styles]
    monkeypatch.setattr("jvrunner.values.cells._FEW_CELLS", 0)
    by_forms = read(batches)
    monkeypatch.setattr("jvrunner.values.notation.like_examples", lambda *_: None)
    assert by_forms == read(batches)


@pytest.mark.parametrize(
    ("base", "plain"),
    [(Base.INTEGER, "12"), (Base.DECIMAL, "1.5"), (Numeric(9, 2), "1.5"), (Base.TIMESTAMP, "2024-01-31T10:00:00")],
)
def test_a_batch_that_is_cast_unseen_is_read_as_if_it_were_looked_at(base, plain):
    def read(odd, nulls):
        reader = CellReader(base, "", Spelling(nulls))
        reader.read(pa.array([plain]))
        return reader.read(pa.array([plain, odd]))

    marked = [plain[:at] + mark + plain[at:] for mark in "+_x ftz\t" for at in (0, 1, len(plain))]
    for odd in [*NULL_VALUES, "nan", "inf", "-Infinity", "0x1", "1e3", "1e999", "1,0", *marked]:
        assert read(odd, None) == read(odd, NULL_VALUES), odd


@pytest.mark.parametrize("nulls", [None, ["", "no data"], ["-"], [" "]])
@pytest.mark.parametrize("base", [Base.INTEGER, Base.DECIMAL, Numeric(9, 2), Base.UUID])
def test_padded_cells_are_read_as_if_each_were_looked_at(monkeypatch, base, nulls):
    def read(batches, *, quickly):
        reader = CellReader(base, "", Spelling(nulls, "."))
        if not quickly:
            monkeypatch.setattr(reader.parser, "quickly", lambda *_: None)
        return list(map(reader.read, batches))

    rng = random.Random(1)
    plain = ["0123456789abcdef" * 2] if base == Base.UUID else ["12", "-7", "1.5" if base != Base.INTEGER else "0"]
    odd = ["", "NA", "no data", "-", "1 234", "1 2", "- 5", "\t5"]
    for _ in range(100):
        written = [rng.choices(plain * 9 + rng.sample(odd, 2), k=5) for _ in range(3)]
        batches = [pa.array([rng.choice([" {}", "  {} ", "{}"]).format(cell) for cell in each]) for each in written]
        assert read(batches, quickly=True) == read(batches, quickly=False), batches


@pytest.mark.parametrize("last", ["1,5", "1.5", "1.234"])
def test_columns_that_are_read_at_once_give_what_they_do_in_turn(monkeypatch, small_blocks, last):
    def outcome():
        try:
            items = list(TableReading(columns).read("in.csv", (f"{line}\n".encode() for line in lines)))
        except Failure as failure:
            return failure.args
        return [(item.rows, item.reason, item.column) if isinstance(item, Rejection) else item for item in items]

    rng = random.Random(1)
    bases = {"a": Base.DECIMAL, "b": Base.INTEGER, "c": Base.DATE, "d": Base.DECIMAL}
    columns = RowType(tuple(Column(name, ValueType(base)) for name, base in bases.items()))
    rows = [f"1.234;{rng.choice(['1', '2', 'x'])};{rng.choice(['31.01.2024', '', 'y'])};5.678" for _ in range(20)]
    lines = ["a;b;c;d", "1.234;1;31.01.2024;5.678", *rows, f"{last};1;31.01.2024;2,5"]
    in_turn = outcome()
    monkeypatch.setattr("jvrunner.formats.typed._ROWS_FOR_THREADS", 0)
    assert outcome() == in_turn


def test_a_column_of_many_spellings_gives_the_instants_that_were_written():
    spellings = [
        "{0:%d.%m.%Y %H:%M:%S},{0:%f}",
        "{0.month}/{0.day}/{0.year} {0:%I:%M:%S.%f %p}",
        "{0:%a, %d %b %Y %H:%M:%S.%f}999 GMT",
        "{0:%B} {0.day}, {0.year}, {0.hour}:{0:%M:%S.%f}\u202f",
        "{1:%Y%m%dT%H:%M:%S.%f}-03:30",
    ]
    rng = random.Random(1)
    instants = [datetime(1900, 1, 31, tzinfo=UTC) + timedelta(microseconds=rng.randrange(2**52)) for _ in range(2000)]
    written = [rng.choice(spellings).format(each, each - timedelta(hours=3.5)) for each in instants]
    wrong = [
        "30.02.2024",
        "1.1.2024 24:00",
        "1.1.2024 1:60",
        "1.1.2024 13:00 PM",
        "1.1.2024 1:00+20",
        "1 Foo 2024",
        "x",
    ]
    values, unread = CellReader(Base.TIMESTAMP, "", Spelling()).read(pa.array(written + wrong))
    assert values.to_pylist() == instants + [None] * len(wrong)
    assert unread.true_count == len(wrong)


def test_no_value_with_a_lone_mark_escapes_the_glance():
    rng = random.Random(1)
    text = pa.array([rng.choice([None, "", amount(rng, ".", ["{}", "-{}"])]) for _ in range(2000)])[3:]
    lone = has_lone(text, ".")
    assert lone.true_count > 20
    assert may_have_lone(text, ".").filter(lone).false_count == 0
