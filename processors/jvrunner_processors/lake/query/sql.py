"""Writes the one statement that answers a query.

Its text holds nothing that a user wrote. Values are bound, and so are the names of fields, which the scan
renames to c0, c1 and so on. It gives the time, the tags g0, g1, … and the values v0, v1, ….
"""

import glob
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal

import pyarrow as pa

from jvrunner.schema import Base, BaseType
from jvrunner.values.arrays import base_of
from jvrunner_processors.lake.query.buckets import Buckets
from jvrunner_processors.lake.query.parameters import Query
from jvrunner_processors.lake.query.selection import Output, field_of, value_of
from jvrunner_processors.lake.query.syntax import Condition
from jvrunner_processors.lake.store.columns import TIME
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.parts import Part

# Where times or counts tie, the values decide, so that no answer depends on how rows lie in files.
_AGGREGATES = {
    "MEAN": "avg({0})",
    "MIN": "min({0})",
    "MAX": "max({0})",
    "COUNT": "count({0})",
    "FIRST": "(min({{'t': c0, 'v': {0}}}) FILTER ({0} IS NOT NULL)).v",
    "LAST": "(max({{'t': c0, 'v': {0}}}) FILTER ({0} IS NOT NULL)).v",
    "MODE": "(min({{'n': -n{0}, 'v': {0}}}) FILTER ({0} IS NOT NULL)).v",
    "SUM": "sum({0})",
    "MEDIAN": "median({0}::DOUBLE)",
    "STDDEV": "if(bool_and(isfinite({0}::DOUBLE)), stddev_samp({0}) FILTER (isfinite({0}::DOUBLE)), NULL)",
    "SPREAD": "max({0}){1} - min({0})",
}
_MANY_COLUMNS = 64
_FEW_BURSTS = 10
_TYPES: dict[BaseType | None, str] = {
    Base.TEXT: "VARCHAR",
    Base.INTEGER: "BIGINT",
    Base.DECIMAL: "DOUBLE",
    Base.BOOLEAN: "BOOLEAN",
    Base.DATE: "DATE",
    Base.TIMESTAMP: "TIMESTAMPTZ",
    Base.TIME: "TIME",
    Base.UUID: "UUID",
    Base.JSON: "JSON",
}


@dataclass
class Statement:
    query: Query
    layout: Layout
    tags: Sequence[pa.Field]
    outputs: Sequence[Output]
    buckets: Buckets | None

    def over(self, parts: Sequence[Part], start: int | None, end: int | None) -> tuple[str, list[object]]:
        """The text and the values, for the rows of `parts` from `start` up to `end`."""
        return self._with_source(self._answer, parts, start, end)

    def usual_step(self, parts: Sequence[Part], length: int) -> tuple[str, list[object]]:
        """Asks for the time that three in four steps from a group's row to its next stay within.

        Rows in one bucket of `length` count as one burst, which saves sorting them. A few bursts show no rhythm.
        """

        def select() -> str:
            keys = [self._column(tag) for tag in self.tags]
            bucket = f"epoch_us(c0) // {self._bind(length)}"
            ends = _list("epoch_us(min(c0)) AS t0", "epoch_us(max(c0)) AS t1", *keys)
            bursts = f"SELECT {ends} FROM source GROUP BY {_list(bucket, *keys)}"
            window = f"PARTITION BY {_list(*keys)} ORDER BY t0" if keys else "ORDER BY t0"
            steps = f"SELECT t0 - lag(t1) OVER ({window}) AS step, t0 = t1 AS is_instant FROM ({bursts})"
            has_rhythm = f"count(step) >= {_FEW_BURSTS} OR bool_and(is_instant)"
            return f"SELECT if({has_rhythm}, quantile_disc(step, 0.75), NULL) FROM ({steps})"

        return self._with_source(select, parts, self.query.start, self.query.end)

    def _with_source(
        self, select: Callable[[], str], parts: Sequence[Part], start: int | None, end: int | None
    ) -> tuple[str, list[object]]:
        self._values: list[object] = []
        self._columns = {self.layout.schema.field(self.layout.time): "c0"}
        self._groups = [f"g{n}" for n in range(len(self.tags))]
        conditions = [self._condition(each) for each in self.query.conditions]
        conditions += [f"c0 {is_} {self._time(t)}" for is_, t in ((">=", start), ("<", end)) if t is not None]
        answer = select()
        text = f"WITH source AS (FROM {self._scan(parts)} WHERE {' AND '.join(conditions) or 'true'}) {answer}"
        return text, self._values

    def _answer(self) -> str:
        keys = [self._column(tag) for tag in self.tags]
        columns = [f"{key} AS {name}" for key, name in zip(keys, self._groups, strict=True)]
        columns += [f"{self._value(output)} AS v{n}" for n, output in enumerate(self.outputs)]
        if buckets := self.buckets:
            origin, length = self._bind(buckets.origin), self._bind(buckets.length)
            number = f"(epoch_us(c0) - {origin}) // {length}"
            rows = f"SELECT {_list(f'{number} AS k', *columns)} FROM {self._source(number, *keys)} GROUP BY ALL"
            if self.query.fill != "none":
                rows = self._filled(rows, buckets)
            rows = f"SELECT make_timestamptz({origin} + k * {length}) AS t, * EXCLUDE (k) FROM ({rows})"
        elif any(output.function for output in self.outputs):
            time = "min(c0)" if self.query.start is None else self._time(self.query.start)
            rows = f"SELECT {_list(f'{time} AS t', *columns)} FROM {self._source(*keys)} GROUP BY ({_list(*keys)})"
            # Without rows, a count is 0, but no other aggregate has a result.
            if not any(output.function == "COUNT" for output in self.outputs):
                rows += " HAVING count(*) > 0"
        else:
            rows = f"SELECT {_list('c0 AS t', *columns)} FROM source"
        return self._paged(rows)

    def _source(self, *keys: str) -> str:
        """The source rows. For a column c1 whose mode is wanted, nc1 counts the row's value within its group."""
        columns = {self._column(output.field) for output in self.outputs if output.function == "MODE"}
        counts = (f"count(*) OVER (PARTITION BY {_list(*keys, column)}) AS n{column}" for column in columns)
        return f"(SELECT {_list('*', *counts)} FROM source)"

    def _paged(self, rows: str) -> str:
        query, groups, values = self.query, self._groups, [f"v{n}" for n in range(len(self.outputs))]
        ties = [] if any(output.function for output in self.outputs) else values
        nulls = "LAST" if query.order == "ASC" else "FIRST"
        by_time, *by_values = (f"{name} {query.order} NULLS {nulls}" for name in ("t", *ties))
        order = _list(by_time, *by_values)
        text = f"FROM ({rows})"
        if query.missing == "ignore" and values:
            text += " WHERE COLUMNS('^v') IS NOT NULL"
        if not groups or query.across_groups:
            text += f" ORDER BY {_list(by_time, *groups, *by_values)}"
            text += f" LIMIT {self._limit(query.limit)} OFFSET {self._bind(query.skipped)}"
            return f"FROM ({text}) ORDER BY {_list(*groups, order)}" if groups else text
        if query.limit is not None or query.skipped:
            text = f"FROM (SELECT *, row_number() OVER (PARTITION BY {_list(*groups)} ORDER BY {order}) AS n {text}"
            last = "" if query.limit is None else f" QUALIFY n <= {self._limit(query.skipped + query.limit)}"
            text = f"SELECT * EXCLUDE (n) {text}{last}) WHERE n > {self._bind(query.skipped)}"
        return f"{text} ORDER BY {_list(*groups, order)}"

    def _limit(self, rows: int | None) -> str:
        """Given a constant, DuckDB keeps the best rows in half a megabyte for each column. Otherwise it sorts."""
        return self._bind(rows) if len(self.outputs) <= _MANY_COLUMNS else f"(SELECT {self._bind(rows)}::BIGINT)"

    def _filled(self, rows: str, buckets: Buckets) -> str:
        """Every bucket for every group: between the dates that were given, else between the first and last row."""
        groups = self._groups
        first = "min(k)" if self.query.start is None else "0"
        last = "max(k)" if self.query.end is None else self._bind(buckets.count - 1)
        grid = f"(SELECT unnest(generate_series({first}, {last})) AS k FROM found GROUP BY ())"
        if groups:
            grid += f" CROSS JOIN (SELECT DISTINCT {_list(*groups)} FROM found)"
        same = " AND ".join(f"grid.{name} IS NOT DISTINCT FROM found.{name}" for name in ("k", *groups))
        joined = (
            f"SELECT grid.*, found.* EXCLUDE ({_list('k', *groups)}) FROM (FROM {grid}) grid LEFT JOIN found ON {same}"
        )
        window = f"PARTITION BY {_list(*groups)} ORDER BY k" if groups else "ORDER BY k"
        values = [f"{self._fill(output, f'v{n}', window)} AS v{n}" for n, output in enumerate(self.outputs)]
        return f"WITH found AS MATERIALIZED ({rows}) SELECT {_list('k', *groups, *values)} FROM ({joined})"

    def _fill(self, output: Output, name: str, window: str) -> str:
        def nearest(value: str, direction: str) -> str:
            return f"last_value({value} IGNORE NULLS) OVER ({window} {direction} ROWS UNBOUNDED PRECEDING)"

        def filled(value: str) -> str:
            # A float among them would turn the numerics that were found into floats.
            is_exact = pa.types.is_decimal(output.field.type) and output.function != "COUNT"
            return f"coalesce({name}, cast_to_type({value}, {name}))" if is_exact else f"coalesce({name}, {value})"

        match self.query.fill:
            case "previous":
                return nearest(name, "ASC")
            case "linear" if output.is_number:
                k0, k1 = (nearest(f"if({name} IS NULL, NULL, k)", direction) for direction in ("ASC", "DESC"))
                v0, v1 = (nearest(f"{name}::DOUBLE", direction) for direction in ("ASC", "DESC"))
                return filled(f"{v0} + ({v1} - {v0}) * (k - {k0}) / ({k1} - {k0})")
            case int() | float() if output.is_number:
                return filled(self._bind(self.query.fill))
        return name

    def _value(self, output: Output) -> str:
        # The difference of two 64-bit integers may need 65 bits.
        wide = "::HUGEINT" if output.field.type == pa.int64() else ""
        return _AGGREGATES.get(output.function or "", "{0}").format(self._column(output.field), wide)

    def _condition(self, condition: Condition) -> str:
        field = field_of(self.layout, condition.field, "filter")
        column, value = self._column(field), value_of(condition, field)
        if condition.operator in ("=~", "!~"):
            matches = f"regexp_matches({column}::VARCHAR, {self._bind(value)})"
            return matches if condition.operator == "=~" else f"NOT {matches}"
        if isinstance(value, Decimal):
            return self._numeric_condition(column, condition.operator, value, field.type)
        if field.type == pa.json_():
            column += "::VARCHAR"
        return f"{column} {condition.operator} {self._time(value) if field.type == TIME else self._bind(value)}"

    def _numeric_condition(self, column: str, operator: str, value: Decimal, kind: pa.DataType) -> str:
        """DuckDB has no type for both sides if they need more than 38 digits, so the value gets that of the column."""
        largest = Decimal((0, (9,) * kind.precision, -kind.scale))
        within = max(largest.copy_negate(), min(value, largest))
        nearest = within.quantize(largest, context=Context(kind.precision))
        if nearest != value:
            if operator in ("=", "!="):
                return "false" if operator == "=" else f"{column} IS NOT NULL"
            # No value of the column lies between the two.
            below, above = ("<=", ">") if nearest < value else ("<", ">=")
            operator = below if operator in ("<", "<=") else above
        return f"{column} {operator} {self._bind(f'{nearest:f}')}::{_sql_type(kind)}"

    def _scan(self, parts: Sequence[Part]) -> str:
        columns = [(name, _sql_type(field.type)) for field, name in self._columns.items()]
        if not parts:
            return f"(SELECT {_list(*(f'NULL::{kind} AS {name}' for name, kind in columns))} WHERE false)"
        files = self._bind([glob.escape(str(part.path)) for part in parts])
        fields = self._bind([field.name for field in self._columns])
        renamed = self._bind([{"name": name, "type": kind, "default_value": None} for name, kind in columns])
        return f"read_parquet({files}, schema = map({fields}, {renamed}), hive_partitioning = false)"

    def _column(self, field: pa.Field) -> str:
        return self._columns.setdefault(field, f"c{len(self._columns)}")

    def _time(self, microseconds: object) -> str:
        return f"make_timestamptz({self._bind(microseconds)})"

    def _bind(self, value: object) -> str:
        self._values.append(value)
        return f"${len(self._values)}"


def _list(*items: str) -> str:
    return ", ".join(items)


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"{_sql_type(kind.value_type)}[]"
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision}, {kind.scale})"
    return _TYPES.get(base_of(kind), "BLOB")
