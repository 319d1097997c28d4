"""The parameters of a query. This one declaration feeds the server, its OpenAPI description, the CLI and Python."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from jvrunner import Failure, did_you_mean
from jvrunner_processors.lake.query import syntax
from jvrunner_processors.lake.query.syntax import Column, Condition

_TEXT = {"type": "string"}
_COUNT = {"type": "integer", "minimum": 0}
_FLAG = {"type": "boolean"}


class BadParameter(Failure):
    def __init__(self, parameter: str, problem: str, **details: object) -> None:
        super().__init__(f"{parameter}: {problem}")
        self.parameter, self.details = parameter, details


@dataclass(frozen=True)
class Parameter:
    name: str
    read: Callable[[str], object]
    schema: Mapping[str, object]
    description: str


def parameter(
    name: str, default: object, read: Callable[[str], object], schema: Mapping[str, object], about: str
) -> Any:
    return field(default=default, metadata={"parameter": Parameter(name, read, schema, about)})


def choice(name: str, default: str | None, choices: tuple[str, ...], about: str) -> Any:
    return parameter(name, default, syntax.one_of(*choices), {"type": "string", "enum": choices}, about)


@dataclass(frozen=True)
class Parameters:
    @classmethod
    def declared(cls) -> dict[str, Parameter]:
        """By the name of the attribute."""
        return {each.name: each.metadata["parameter"] for each in fields(cls)}

    @classmethod
    def parse(cls, given: Iterable[tuple[str, str]]) -> Self:
        """An empty value counts as absent. A list may be spread over repeats of its parameter."""
        known = {each.name: (attribute, each.read) for attribute, each in cls.declared().items()}
        values: dict[str, Any] = {}
        for name, text in given:
            if name not in known:
                raise BadParameter(name, "there is no such parameter" + did_you_mean(name, known))
            attribute, read = known[name]
            if not text:
                continue
            try:
                value = read(text)
            except ValueError as wanted:
                raise BadParameter(name, f'cannot read "{text[:200]}"; it takes {wanted}') from None
            if attribute in values and not isinstance(value, tuple):
                raise BadParameter(name, "it is given twice")
            values[attribute] = values[attribute] + value if attribute in values else value
        return cls(**values)


@dataclass(frozen=True)
class Rows(Parameters):
    """Which rows to look at."""

    start: int | None = parameter(
        "startDate", None, syntax.timestamp, _TEXT, "The first time to include: epoch milliseconds, or ISO 8601."
    )
    end: int | None = parameter("endDate", None, syntax.timestamp, _TEXT, "The first time to leave out.")
    conditions: tuple[Condition, ...] = parameter(
        "filter", (), syntax.conditions, _TEXT, "Conditions that all hold, like [temp;>;30],[origin;=~;^J]."
    )

    def __post_init__(self) -> None:
        if self.start is not None and self.end is not None and self.end < self.start:
            raise BadParameter("endDate", "it lies before startDate")


@dataclass(frozen=True)
class Tags(Rows):
    fields: tuple[str, ...] = parameter(
        "fields", (), syntax.names, _TEXT, "The fields whose values to list. By default the dimensions."
    )


@dataclass(frozen=True)
class Query(Rows):
    columns: tuple[Column, ...] = parameter(
        "columns", (), syntax.columns, _TEXT, "A list of field, [field;FUNC] or [field;FUNC;alias]. By default all."
    )
    group_by: tuple[str, ...] = parameter(
        "groupBy", (), syntax.names, _TEXT, "Fields to group by. They move from the headers into each group's key."
    )
    function: str | None = choice(
        "aggregationFunction", None, syntax.FUNCTIONS, "The function for each column that names none."
    )
    interval: int | None = parameter("timeInterval", None, syntax.interval, _TEXT, "The length of a bucket, like 15m.")
    bucket_origin: int = parameter(
        "bucketOrigin", 0, syntax.timestamp, _TEXT, "A time at which a bucket starts. By default the epoch."
    )
    fill: str | int | float = parameter(
        "fill", "none", syntax.fill, _TEXT, "For empty buckets: none, null, previous, linear or a number."
    )
    auto_aggregate: bool = parameter(
        "autoAggregate", False, syntax.boolean, _FLAG, "Pick an interval that suits the rows: 2,000 a group at most."
    )
    whole_buckets: bool = parameter(
        "wholeBuckets", False, syntax.boolean, _FLAG, "Move the dates outward, so that they cut no bucket."
    )
    limit: int | None = parameter("limit", None, syntax.count, _COUNT, "The most rows in each group.")
    offset: int = parameter("offset", 0, syntax.count, _COUNT, "The rows to skip in each group.")
    page: int | None = parameter("page", None, syntax.count, _COUNT, "Skips this many times the limit.")
    across_groups: bool = parameter(
        "pageAcrossGroups", False, syntax.boolean, _FLAG, "Count the limit and offset over all groups, by time."
    )
    order: str = choice("order", "ASC", ("ASC", "DESC"), "By time. Rows of one time go by their values.")
    count_only: bool = parameter("countOnly", False, syntax.boolean, _FLAG, "Count each column's values.")
    missing: str = choice("missingValueBehaviour", "empty", ("empty", "ignore"), "ignore drops rows with a null.")
    most_rows: int | None = parameter(
        "maximumAmountOfEvents", None, syntax.count, _COUNT, "An answer with more rows is refused, with its size."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.page is not None and self.limit is None:
            raise BadParameter("page", "it needs a limit, which is the size of a page")
        if self.fill != "none" and self.interval is None and not self.auto_aggregate:
            raise BadParameter("fill", "it needs a timeInterval, whose empty buckets it fills")

    @property
    def skipped(self) -> int:
        return min(self.offset + (self.page or 0) * (self.limit or 0), 10**15)


@dataclass(frozen=True)
class Download(Query):
    format: str = choice("format", "csv", ("csv", "json", "parquet"), "The kind of file.")
    time_format: str = choice("timeFormat", "epoch", ("epoch", "iso"), "How a CSV file has the time.")
    escape_formulas: bool = parameter(
        "escapeFormulas",
        True,
        syntax.boolean,
        _FLAG,
        "Whether CSV text that a spreadsheet would run gets an apostrophe.",
    )
