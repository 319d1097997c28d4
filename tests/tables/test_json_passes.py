"""DuckDB parses only what a `Tabulator` would read alike, so the two passes change no row, line or rejection."""

import random
import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jvrunner import Rejection
from jvrunner.formats.json_blocks import Block, blocks_of_lines, blocks_of_list
from jvrunner.formats.json_passes import tabulated
from jvrunner.formats.json_queries import Queries
from jvrunner.formats.json_shapes import Shape
from jvrunner.formats.tabulating import Tabulator
from jvrunner.formats.unifying import unified
from jvrunner.rows import as_written, json_lines, lines_of
from project import chain
from tables.blocks import source
from tables.test_json_as_written import shape

ODD = ["-0", "-0.0", "01", "1.", ".5", "1E+2", "NaN", "[1,]", "{}", "[]", '{"a":1,"a":2}', '{"a":1,"A":2}', '{"":1}']
ODD += [r'"\ud83d"', r'"\u0000"', r'"\x41"', '"\t"', "9223372036854775808", "8999999999999999999", '"1"', "1.5"]


def lines(rng, count):
    """Mostly alike. Some have an odd value, a key more, or a character changed."""
    shapes = {f"v{number}": shape(rng) for number in range(3)}
    for number in range(count):
        values = {key: write() for key, write in shapes.items() if rng.random() < 0.9}
        if rng.random() < 0.01:
            values[rng.choice([*shapes, "late"])] = rng.choice(ODD)
        members = [f'"id": {number}', *(f'"{key}":{text}' for key, text in values.items())]
        line = "{" + ",".join(rng.sample(members, len(members))) + "}"
        if rng.random() < 0.05:
            at = rng.randrange(len(line))
            line = line[:at] + rng.choice(["", "\n", "\n\n", *' ,{}[]":\\']) + line[at + 1 :]
        yield line


def outcome(items, keeps_json):
    schemas, rows, rejected = set(), [], []
    for item in items:
        if isinstance(item, Rejection):
            rejected += zip(
                lines_of(item.rows).to_pylist(), item.rows[0].to_pylist(), item.reason.to_pylist(), strict=True
            )
            continue
        item.validate(full=True)
        schemas.add(str(item.schema.remove_metadata()))
        written = as_written(item) if keeps_json else item
        rows += zip(
            *(each.to_pylist() for each in (lines_of(item), json_lines(item), json_lines(written))), strict=True
        )
    return schemas, rows, sorted(rejected)


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_two_passes_give_what_one_does(seed, monkeypatch):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 1000)
    if seed % 4 == 3:
        monkeypatch.setattr("jvrunner.formats.json_shapes._MOST_STATES", 0)
    rng, keeps_json = random.Random(seed), seed % 3 > 0
    blocks = list(blocks_of_lines("in", ["\n".join(lines(rng, 120)).encode()]))
    expected = unified("in", (item for block in blocks for item in Tabulator().batches("in", block)))
    assert outcome(tabulated("in", iter(blocks), keeps_json=keeps_json), keeps_json) == outcome(expected, keeps_json)


@pytest.mark.parametrize("value", ['[{"a":null},{"a":null}]', "[[null,null,null]]", r'{"k\u0000":1}'])
def test_nested_nulls_and_keys_with_nul_are_read(value, monkeypatch):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 100)
    records = [f'{{"id":{number},"v":{value}}}' for number in range(200)]
    blocks = blocks_of_lines("in", ["\n".join(records).encode()])
    _, rows, _ = outcome(tabulated("in", blocks, keeps_json=False), keeps_json=False)
    assert [typed for _, typed, _ in rows] == records


def any_number(rng):
    digits = str(rng.randrange(10 ** rng.randint(1, 18)))
    point = rng.randint(1, len(digits))
    number = f"{digits[:point]}.{digits[point:]}".removesuffix(".")
    return rng.choice(["", "-"]) + number + rng.choice(["", "", f"e{rng.randint(-105, 105)}"])


@pytest.mark.parametrize("number", [any_number, lambda rng: repr(rng.gauss(0, 10 ** rng.randint(-9, 9)))])
def test_each_number_that_fits_is_parsed_to_the_nearest_float(number):
    rng, floats = random.Random(1), Shape(pa.struct({"v": pa.float64()}), frozenset())
    block = Block.starting_at(0, "".join(f'{{"v":{number(rng)}}}\n' for _ in range(3000)).encode(), 3000)
    ((fitting, _),) = floats.split([block])
    (expected,) = Tabulator().batches("in", fitting)
    assert fitting.count > 2000
    with Queries() as queries:
        assert queries.parse(fitting.lines, floats.types.fields) == {"v": expected["v"]}


@pytest.mark.parametrize("style", ["{!r}", "{:.17g}", "{:.15f}", "{:.16e}"])
@pytest.mark.parametrize("last", ["0.5", "9.0000000000000001", "1.00000000000000000001"])
def test_long_floats_stay_floats_unless_one_would_lose_a_digit(monkeypatch, style, last):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 500)
    rng = random.Random(1)
    numbers = [*(style.format(rng.uniform(-90, 90)) for _ in range(200)), last]
    blocks = blocks_of_lines("in", ["".join(f'{{"v":{number}}}\n' for number in numbers).encode()])
    values = pa.Table.from_batches(tabulated("in", blocks, keeps_json=False))["v"].to_pylist()
    assert values == (list(map(float, numbers)) if last == "0.5" else numbers)


def test_a_column_that_is_mixed_already_takes_any_scalar_as_it_is_written(monkeypatch):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 40)
    data = b'{"n":1,"v":1.10}\n{"n":1,"v":"a"}\n{"n":1,"v":true}\n' * 9
    rows = pa.Table.from_batches(tabulated("in", blocks_of_lines("in", [data]), keeps_json=False))
    assert rows["v"].to_pylist() == ["1.10", "a", "true"] * 9


def test_a_zero_keeps_its_sign_whatever_its_block_holds(monkeypatch):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 1)
    batches = tabulated("in", blocks_of_lines("in", [b'{"v":[-0]}\n{"v":[1.5]}']), keeps_json=False)
    assert [json_lines(batch).to_pylist() for batch in batches] == [['{"v":[-0.0]}'], ['{"v":[1.5]}']]


def test_a_record_without_keys_keeps_its_place_among_those_that_fit(monkeypatch):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 32)
    blocks = blocks_of_lines("in", [b'{"v":1}\n' * 18 + b'{}\f\n{"v":2}\n'])
    rows = pa.Table.from_batches(map(as_written, tabulated("in", blocks, keeps_json=True)))
    assert rows["v"].to_pylist() == ["1"] * 18 + [None, "2"]


def test_text_that_waits_has_no_name_that_a_kill_could_leave_behind(monkeypatch, tmp_path):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for _ in tabulated("in", blocks_of_lines("in", [b'{"v":1}\n' * 6]), keeps_json=False):
        assert not list(tmp_path.iterdir())


def test_a_late_record_changes_the_types_of_all(project, monkeypatch):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 100)
    project.write("in.jsonl", '{"n": 1, "v": 1.10}\n' * 99 + '{"n": 2.5, "v": "x", "late": true}')
    project.run(chain(source("in.jsonl"), 'jvm:ParquetLoader ; jvm:file "out.parquet"'))
    expected = [{"n": 1, "v": "1.10", "late": None}] * 99 + [{"n": 2.5, "v": "x", "late": True}]
    assert pq.read_table(project / "out.parquet").to_pylist() == expected


@pytest.mark.parametrize("glanced", [1, 30, 4096])
def test_a_list_is_cut_between_its_records_whatever_they_hold(monkeypatch, glanced):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 150)
    monkeypatch.setattr("jvrunner.formats.json_blocks._GLANCED_BYTES", glanced)
    rng = random.Random(1)
    values = ["1", '"},{"', '"}}},"', '"{"', '[{"v":1},{"v":{}} ,{"v":2}]', f"[{'{},' * 90}{{}}]"]
    records = [f'{{"v":{rng.choice(values)}}}'.encode() for _ in range(300)]
    blocks = blocks_of_list("in", [b"[" + b",".join(records) + b"]"])
    assert b"".join(block.lines for block in blocks).splitlines() == records
