import json
import os
import pty
import shutil
import subprocess
from datetime import UTC, date, datetime
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from jvrunner_processors.lake import BadParameter, Lake, UnknownMeasure
from lake.lakes import commit, groups, load, loading, rows, target
from project import JVRUNNER

T = 1_360_000_000_000


@pytest.fixture(scope="module")
def lake(shared):
    table = {
        "time": [T, T, T + 1000, T + 2000],
        "origin": ["EWR", "JFK", "EWR", "x'); DROP --],[;"],
        "line": [1, 2, 1, 10],
        "temp": [39.0, 37.9, None, -1.0],
        "air temp, [°C]": [1, 2, 3, 2**63 - 1],
        "offset": [True, False, True, None],
        "day": [date(2013, 2, n) for n in (1, 2, 3, 4)],
        "tags": [["a"], [], None, ["b", "c"]],
    }
    load(shared, 'jvm:dimension "origin", "line"', "weather", **table)
    return Lake(shared / "lake")


def test_a_grouped_result_is_as_designed(lake):
    assert b"".join(lake.query("weather", columns="temp", groupBy="origin", endDate=T + 1).json()) == (
        b'{"measureName":"weather","total":2,"headers":["time","temp"],"groupingTags":["origin"],"data":{'
        b'"origin = EWR":{"total":1,"rows":[[1360000000000,39.0]]},'
        b'"origin = JFK":{"total":1,"rows":[[1360000000000,37.9]]}}}\n'
    )


@pytest.mark.parametrize(("page", "found"), [(0, [[T, 37.9], [T, 39.0]]), (2, [])])
def test_a_simple_or_paged_result_has_the_one_key(lake, page, found):
    assert lake.query("weather", columns="temp", limit=2, page=page).to_dict() == {
        "measureName": "weather",
        "total": 1,
        "headers": ["time", "temp"],
        "data": {"default": {"total": len(found), "rows": found}},
    }


def test_python_values_and_arrow(lake):
    since = datetime.fromtimestamp(T / 1000 + 1, UTC)
    result = lake.query("weather", columns=["origin", "temp"], groupBy=["line"], startDate=since, limit=1, page=None)
    assert result.to_arrow().to_pylist()[0] == {"time": since, "line": 1, "origin": "EWR", "temp": None}


@pytest.mark.parametrize(
    ("parameters", "headers", "row"),
    [
        ({"columns": "[temp;max;top],[temp;MIN]"}, ["top", "min_temp"], [39.0, -1.0]),
        ({"columns": "origin,[line;COUNT]", "countOnly": True}, ["count_origin", "count_line"], [4, 4]),
        ({"columns": "[origin;LAST],[day;MIN]", "endDate": T + 1}, ["last_origin", "min_day"], ["JFK", "2013-02-01"]),
        ({"columns": "[air temp, [°C];SUM]"}, ["sum_air temp, [°C]"], [2**63 + 5]),
        ({"columns": '"air temp, [°C]", offset', "limit": 1}, ["air temp, [°C]", "offset"], [1, True]),
        ({"aggregationFunction": "SPREAD"}, ["spread_temp", "spread_air temp, [°C]"], [40.0, 2**63 - 2]),
    ],
)
def test_columns(lake, parameters, headers, row):
    result = lake.query("weather", **parameters)
    assert (result.headers, groups(result)) == (["time", *headers], {"default": [[T, *row]]})


@pytest.mark.parametrize(
    ("condition", "lines"),
    [
        ("[line;=;1]", [1, 1]),
        ("[line;>;2]", [10]),
        ("[line;<=;1.5]", [1, 1]),
        ("[origin;=;x'); DROP --]", []),
        ('[origin;=;"x\'); DROP --],[;"]', [10]),
        ("[origin;=~;^[EJ]],[temp;>;38]", [1]),
        ("[origin;!~;WR]", [2, 10]),
        ("[offset;=;false]", [2]),
        ("[day;>=;2013-02-04]", [10]),
        ("[time;>;2013-02-04T18:46:41 01:00]", [10]),
        ("[air temp, [°C];=;9223372036854775806]", []),
    ],
)
def test_filters(lake, condition, lines):
    assert lake.query("weather", filter=condition).to_arrow()["line"].to_pylist() == lines


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"columns": "tempp"}, 'columns: there is no field "tempp"; did you mean "temp"?'),
        ({"columns": "[temp;AVG]"}, "one of MEAN, MIN"),
        ({"columns": "[origin;MEAN]"}, 'columns: "origin" is text, which has no MEAN'),
        ({"columns": "line,[temp;MEAN]"}, 'columns: "line" needs a function'),
        ({"columns": "[temp;MIN;time]"}, 'columns: two would be named "time"'),
        ({"groupby": "origin"}, "groupby: there is no such parameter; did you mean groupBy?"),
        ({"groupBy": "tags"}, 'groupBy: "tags" holds lists'),
        ({"filter": "temp>3"}, "filter: cannot read"),
        ({"filter": "[origin;=;a][temp;<;4]"}, "filter: cannot read"),
        ({"filter": "[temp;>;warm]"}, 'filter: "temp" is decimal, and takes a number, not "warm"'),
        ({"filter": "[origin;=~;(]"}, "regular expression"),
        ({"filter": "[1=1 OR temp;>;3]"}, "filter: there is no field"),
        ({"startDate": "yesterday"}, "startDate: cannot read"),
        ({"startDate": 2, "endDate": 1}, "endDate: it lies before startDate"),
        ({"timeInterval": "0s"}, "timeInterval: cannot read"),
        ({"timeInterval": "1h"}, "timeInterval: it needs an aggregationFunction"),
        ({"fill": "linear"}, "fill: it needs a timeInterval"),
        ({"columns": "[temp;MEAN]", "timeInterval": "1ms", "fill": 0, "startDate": 0}, "fill: it would make"),
        (
            {"columns": "[temp;MEAN]", "timeInterval": "1ms", "fill": 0, "endDate": T + 4 * 10**6, "groupBy": "line"},
            "fill: it would make 12,000,000 rows",
        ),
        ({"limit": -1}, "limit: cannot read"),
        ({"limit": [1, 2]}, "limit: it is given twice"),
        ({"page": 1}, "page: it needs a limit"),
        ({"maximumAmountOfEvents": 3}, "maximumAmountOfEvents: the answer has 4 rows"),
    ],
)
def test_a_bad_parameter_is_named(lake, parameters, message):
    with pytest.raises(BadParameter) as caught:
        lake.query("weather", **parameters)
    assert message in str(caught.value)
    assert caught.value.parameter in parameters


def test_an_unknown_measure(lake):
    with pytest.raises(UnknownMeasure, match='did you mean "weather"'):
        lake.query("wether")


def test_tag_values(lake):
    assert lake.tags("weather", endDate=T + 2000) == {"origin": ["EWR", "JFK"], "line": [1, 2]}
    assert lake.tags("weather", fields="offset,day", filter="[line;=;10]") == {"offset": [], "day": ["2013-02-04"]}


def test_measures_are_listed_without_reading_a_row(lake, project):
    shutil.copytree(lake.folder, project / "lake", ignore=shutil.ignore_patterns("jv-*"))
    (measure,) = Lake(project / "lake").measures()
    assert (measure["count"], measure["firstTime"], measure["lastTime"]) == (4, T, T + 2000)
    assert measure["columns"][:2] == [{"name": "time", "type": "timestamp"}, {"name": "origin", "type": "text"}]


def test_no_two_groups_share_a_key(project):
    pairs = list(product([None, "null", '"null"', "", "x", "x, b = x", "x, b = x, b = x"], repeat=2))
    load(project, time=range(len(pairs)), a=[a for a, _ in pairs], b=[b for _, b in pairs])
    found = groups(Lake(project / "lake").query("m", groupBy="a,b"))
    assert len(found) == len(pairs)
    assert {"a = x, b = null", 'a = "null", b = ', 'a = "x, b = x", b = x'} < set(found)


def test_a_page_reads_only_the_files_at_its_end_of_time(project):
    with target(project / "lake") as into:
        commit(into, time=[0, 1], v=[0, 0])
        oldest = next(project.folder.glob("lake/m/*.parquet"))
        commit(into, time=pa.arange(T, T + 100_000), v=pc.modulo(pa.arange(0, 100_000), 30_000))
    assert rows(project, order="DESC", limit=5, filter="[v;=;0]")[-2:] == [[T, 0], [1, 0]]
    oldest.unlink()
    assert rows(project, order="DESC", limit=2, page=1) == [[T + 99_997, 9997], [T + 99_996, 9996]]
    assert rows(project, order="DESC", limit=2, filter="[v;=;0]") == [[T + 90_000, 0], [T + 60_000, 0]]


def test_the_widest_measure_can_be_paged(project):
    fields = {f"c{n}": [1, 2, 2] for n in range(1999)}
    load(project, time=[0, 0, 1], **fields)
    lake = Lake(project / "lake")
    assert groups(lake.query("m", limit=1, page=1)) == {"default": [[0] + [2] * 1999]}
    grouped = lake.query("m", columns=list(fields)[:300], groupBy="c0", limit=1, page=1)
    assert groups(grouped) == {"c0 = 2": [[1] + [2] * 299]}
    assert lake.query("m").size == 3
    assert "at most 2,000 fields" in project.failure(loading(project, time=[2], more_still=[1]))


def test_auto_aggregation_picks_the_shortest_round_interval(project):
    load(project, time=pa.arange(0, 30_000_000, 1000), v=pa.arange(0, 30_000))
    result = Lake(project / "lake").query("m", autoAggregate=True)
    assert (result.interval, result.size, groups(result)["default"][0]) == ("15s", 2000, [0, 7.0])
    assert Lake(project / "lake").query("m", autoAggregate=True, startDate=29_000_000).interval == "1s"


HOURS = range(0, 200 * 3600, 3600)


@pytest.mark.parametrize(
    ("seconds", "query", "interval"),
    [
        (HOURS, {}, "1h"),
        (HOURS, {"groupBy": "tag"}, "2h"),
        (HOURS, {"filter": "[tag;=;0]"}, "2h"),
        (HOURS, {"startDate": 1, "endDate": 10_000_000, "fill": 0}, "1h"),
        (HOURS, {"timeInterval": "10m"}, "10m"),
        ([*HOURS[:20], *HOURS[150:]], {}, "1h"),
        ([hour + late for hour in HOURS for late in range(3)], {}, "1h"),
        ([*range(50), *range(86_400, 86_450)], {}, "1m"),
        ([5], {}, "1ms"),
    ],
)
def test_an_automatic_interval_is_no_finer_than_the_rows(project, seconds, query, interval):
    with target(project / "lake") as into:
        commit(into, time=[1000 * each for each in seconds], tag=[n % 2 for n in range(len(seconds))], v=seconds)
    assert Lake(project / "lake").query("m", autoAggregate=True, **query).interval == interval


def test_the_command_gives_the_same_json_or_a_file(lake, shared):
    done = shared.cli("query", "lake", "weather", "groupBy=line", "filter=[line;!=;2]")
    assert json.loads(done.stdout) == lake.query("weather", groupBy="line", filter="[line;!=;2]").to_dict()
    assert shared.cli("query", "lake", "weather", "columns=temp", "limit=1", "--format", "csv").stdout == (
        f"time,temp\n{T},37.9\n"
    )
    assert json.loads(shared.cli("query", "lake").stdout) == lake.measures()


@pytest.mark.parametrize("arguments", [["nowhere"], ["lake", "wether"], ["lake", "weather", "limit=x"]])
def test_the_command_refuses_in_one_line(lake, shared, arguments):
    done = shared.cli("query", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_a_terminal_gets_a_table_that_data_cannot_steer(project):
    load(project, time=[0], name=["\x1b[2Jhi"], n=[5])
    screen, terminal = pty.openpty()
    subprocess.run([*JVRUNNER, "query", "lake", "m"], stdout=terminal, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert shown.read(1000).decode().splitlines() == [
            "time                  name       n",
            "1970-01-01T00:00:00Z  \\x1b[2Jhi  5",
        ]
