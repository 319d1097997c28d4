"""Every kind of query, against the same thing worked out in plain Python."""

import math
import operator
import statistics
import tempfile
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jvrunner_processors.lake import Lake
from lake.lakes import commit, groups, target

FUNCTIONS = {
    "MEAN": statistics.fmean,
    "MIN": min,
    "MAX": max,
    "COUNT": len,
    "FIRST": lambda values: values[0],
    "LAST": lambda values: values[-1],
    "MODE": lambda values: max(sorted(values), key=Counter(values).get),
    "SUM": sum,
    "MEDIAN": statistics.median,
    "STDDEV": lambda values: statistics.stdev(values) if len(values) > 1 else None,
    "SPREAD": lambda values: max(values) - min(values),
}
COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}

times = st.integers(-20, 40)
readings = st.tuples(times, st.sampled_from(["a", "b", None]), st.none() | st.integers(-4, 4))
commits = st.lists(st.lists(readings, min_size=1, max_size=15), min_size=1, max_size=3)
selections = st.fixed_dictionaries(
    {},
    optional={
        "startDate": st.integers(-25, 10),
        "endDate": st.integers(10, 45),
        "filter": st.tuples(st.sampled_from(list(COMPARISONS)), st.integers(-2, 2)),
        "groupBy": st.just("tag"),
        "order": st.just("DESC"),
        "limit": st.integers(0, 6),
        "offset": st.integers(0, 3),
        "pageAcrossGroups": st.just(True),
        "missingValueBehaviour": st.just("ignore"),
    },
)
fills = st.sampled_from(["none", "null", "previous", "linear", 7, -0.5])
origins = st.none() | st.integers(-50, 50)


@pytest.fixture(scope="module")
def ask():
    """Stores the commits as a new measure, and queries that."""

    def ask(commits, kind, query):
        name = Path(tempfile.mkdtemp(dir=folder)).name
        with target(Path(folder), measure=name, endless=False) as into:
            for rows in commits:
                time, tag, v = zip(*rows, strict=True)
                commit(into, time=time, tag=pa.array(tag, pa.string()), v=pa.array(v, kind))
        written = {"filter": "[v;{};{}]".format(*query["filter"])} if "filter" in query else {}
        return groups(lake.query(name, columns="v", **query | written))

    with tempfile.TemporaryDirectory() as folder:
        lake = Lake(folder)
        yield ask


def selected(commits, query):
    """Each group's rows, in order."""
    found = defaultdict(list, {} if "groupBy" in query else {"default": []})
    is_, bound = query.get("filter", (None, None))
    for time, tag, v in (row for rows in commits for row in rows):
        matches = is_ is None or (v is not None and COMPARISONS[is_](v, bound))
        if matches and query.get("startDate", -99) <= time < query.get("endDate", 99):
            found[f"tag = {tag or 'null'}" if "groupBy" in query else "default"].append([time, v])
    return {key: sorted(rows, key=lambda row: (row[0], row[1] is None, row[1])) for key, rows in found.items()}


def paged(found, query):
    runs = []
    for key, rows in sorted(found.items()):
        rows = [(time, v, key) for time, v in rows if v is not None or "missingValueBehaviour" not in query]
        runs.append(rows[::-1] if "order" in query else rows)
    if "pageAcrossGroups" in query:
        runs = [sorted(chain(*runs), key=lambda row: row[0], reverse="order" in query)]
    pages = defaultdict(list, {"default": []} if "default" in found else {})
    for rows in runs:
        for time, v, key in rows[query.get("offset", 0) :][: query.get("limit")]:
            pages[key].append([time, pytest.approx(v)])
    return pages


def aggregate(function, rows):
    values = [v for _, v in rows if v is not None]
    return FUNCTIONS[function](values) if values or function == "COUNT" else None


def filled(known, time, fill):
    before, after = [t for t in known if t <= time], [t for t in known if t > time]
    if time in known or (fill == "previous" and before):
        return known[max(before)]
    if fill == "linear" and before and after:
        t0, t1 = max(before), min(after)
        return known[t0] + (known[t1] - known[t0]) * (time - t0) / (t1 - t0)
    return None if isinstance(fill, str) else fill


@settings(max_examples=100)
@given(commits, selections)
def test_rows(ask, commits, query):
    assert ask(commits, pa.int64(), query) == paged(selected(commits, query), query)


@pytest.mark.parametrize("function", FUNCTIONS)
@settings(max_examples=12)
@given(commits=commits, query=selections, kind=st.sampled_from([pa.int64(), pa.float64()]))
def test_one_aggregate_for_each_group(ask, function, commits, query, kind):
    expected = {}
    for key, rows in selected(commits, query).items():
        if rows or function == "COUNT":
            time = query.get("startDate", rows[0][0] if rows else None)
            expected[key] = [[time, aggregate(function, rows)]]
        else:
            expected[key] = []
    assert ask(commits, kind, query | {"aggregationFunction": function}) == paged(expected, query)


@settings(max_examples=200)
@given(
    commits, selections, st.sampled_from(list(FUNCTIONS)), st.sampled_from([1, 7, 10]), fills, st.booleans(), origins
)
def test_buckets(ask, commits, query, function, length, fill, whole, origin):
    def edge(time, rounded=math.floor):
        return (origin or 0) + rounded((time - (origin or 0)) / length) * length

    asked = query | {"aggregationFunction": function, "timeInterval": f"{length}ms", "fill": fill}
    if origin is not None:
        asked["bucketOrigin"] = origin
    if whole:
        outward = {"startDate": math.floor, "endDate": math.ceil}
        query = query | {date: edge(query[date], outward[date]) for date in outward if date in query}
    found, expected = selected(commits, query), {}
    every_time = [time for rows in found.values() for time, _ in rows]
    first = query.get("startDate", min(every_time, default=None))
    last = query["endDate"] - 1 if "endDate" in query else max(every_time, default=None)
    for key, rows in found.items():
        starts = sorted({edge(time) for time, _ in rows})
        values = {t: aggregate(function, [row for row in rows if t <= row[0] < t + length]) for t in starts}
        if fill != "none" and None not in (first, last) and first <= last:
            known = {time: value for time, value in values.items() if value is not None}
            values = {t: filled(known, t, fill) for t in range(edge(first), last + 1, length)}
        expected[key] = list(values.items())
    assert ask(commits, pa.int64(), asked | {"wholeBuckets": whole}) == paged(expected, query)
