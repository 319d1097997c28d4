"""Stores rows one at a time inside the server, so that a bad one costs no round trip."""

import json
from collections.abc import Sequence

import pyarrow as pa

from jvrunner.rows import bytes_of
from jvrunner_processors.loaders.database.rows import SKIPPED, Fault
from jvrunner_processors.loaders.database.sql import sql_name, sql_names
from jvrunner_processors.loaders.postgres.errors import NO_PRIVILEGE, NOT_THE_ROWS, OUTAGES, reason
from jvrunner_processors.loaders.postgres.plan import Plan
from jvrunner_processors.loaders.postgres.session import Session
from jvrunner_processors.loaders.postgres.types import as_array

_REPORT = "JV001"
_CHECK_VIOLATION, _NOT_NULL_VIOLATION = "23514", "23502"
_SURE_TYPES = {pa.int64(): "bigint", pa.float64(): "double precision", pa.bool_(): "boolean", pa.string(): "text"}
"""Their values need no conversion that could fail."""

_BLOCK = """
#variable_conflict use_column
<<jvrunner>> DECLARE
    given record; at_column int; detail text; column_name text; constraint_name text; {variables}
BEGIN
    FOR given IN SELECT {arrays} LOOP
        BEGIN
            {conversions}
            {checks}
            at_column := NULL;
            {store}
        EXCEPTION WHEN OTHERS OR assert_failure THEN
            IF SQLSTATE ~ '^({outages})' OR at_column IS NULL AND SQLSTATE ~ '^({not_the_rows})' AND {no_policy} THEN
                RAISE;
            END IF;
            GET STACKED DIAGNOSTICS
                detail = PG_EXCEPTION_DETAIL, column_name = COLUMN_NAME, constraint_name = CONSTRAINT_NAME;
            RAISE INFO USING ERRCODE = '{report}', MESSAGE = json_build_array(
                given.number, at_column, column_name, constraint_name, SQLSTATE, SQLERRM, detail);
        END;
    END LOOP;
END"""


def store_each(session: Session, plan: Plan, numbers: pa.Array, columns: Sequence[pa.Array]) -> list[Fault]:
    faults = []
    constrained: dict[str, str | None] = {"": None}
    for report in session.report(_block(session, plan, numbers, columns), _REPORT):
        number, index, column, constraint, sqlstate, message, detail = json.loads(report)
        if constraint not in constrained:
            constrained[constraint] = _first_column_of(session, plan, constraint)
        name = plan.columns[index].name if index is not None else column or constrained[constraint]
        # For these the detail only repeats the row.
        is_telling = sqlstate not in (_CHECK_VIOLATION, _NOT_NULL_VIOLATION)
        faults.append(Fault(number, name, reason(message, detail if is_telling else None)))
    return faults


def _block(session: Session, plan: Plan, numbers: pa.Array, columns: Sequence[pa.Array]) -> str:
    arrays = [f"unnest(ARRAY{numbers.to_pylist()}::bigint[]) AS number"]
    variables, conversions, values = [], [], {}
    checked = {index for check in plan.checks for index in check.indices}
    for index, (given, column) in enumerate(zip(columns, plan.columns, strict=True)):
        is_ascii = given.type != pa.string() or bytes_of(given).isascii()
        if is_ascii and index not in checked and _SURE_TYPES.get(given.type) == column.declared:
            arrays.append(f"unnest({session.literal(as_array(given))}::{column.declared}[]) AS c{index}")
            values[column.name] = f"jvrunner.given.c{index}"
            continue
        if is_ascii:
            array, text = as_array(given), f"given.c{index}"
        else:
            # As text, a character that the server's encoding lacks would fail the whole statement.
            array, text = _in_hex(given), f"convert_from(decode(given.c{index}, 'hex'), 'UTF8')"
        arrays.append(f"unnest({session.literal(array)}::text[]) AS c{index}")
        # A variable starts as null, which a domain may forbid.
        variables.append(f"c{index} text; v{index} {column.unmodified}{'[]' if column.is_array else ''};")
        conversions.append(f"at_column := {index}; c{index} := {text}; v{index} := c{index}::{column.declared};")
        values[column.name] = f"jvrunner.v{index}"
    checks = [
        f"at_column := {check.indices[0]}; IF NOT ({check.condition}) THEN {_raise(session, check.reason)} END IF;"
        for check in plan.checks
    ]
    return _BLOCK.format(
        variables=" ".join(variables),
        arrays=", ".join(arrays),
        conversions="\n".join(conversions),
        checks="\n".join(checks),
        store=_store(session, plan, values),
        outages="|".join(OUTAGES),
        not_the_rows="|".join(NOT_THE_ROWS),
        no_policy=f"SQLSTATE != '{NO_PRIVILEGE}'" if plan.layout.has_policies else "true",
        report=_REPORT,
    )


def _store(session: Session, plan: Plan, values: dict[str, str]) -> str:
    given = ", ".join(values.values())
    insert = f"INSERT INTO {plan.table} AS parent ({sql_names(values)}) OVERRIDING SYSTEM VALUE VALUES ({given})"
    unless_skipped = f"IF NOT FOUND THEN {_raise(session, SKIPPED)} END IF;"
    store = f"{insert}; {unless_skipped if plan.counts_rows else ''}"
    is_same = f"ROW({', '.join(f'stored.{sql_name(name)}' for name in values)})::text = ROW({given})::text"
    if plan.key:
        has_key = _has_key(plan.key, values)
        # A trigger may skip an update that would change nothing.
        store = f"IF NOT EXISTS (SELECT FROM {plan.table} AS stored WHERE {has_key} AND {is_same}) THEN {store} END IF;"
        # Unlike ON CONFLICT, this does not check the defaults of the columns that it leaves alone.
        if changes := {name: value for name, value in values.items() if name not in plan.key}:
            store = _update_or(store, f"{plan.table} AS stored", changes, has_key)
    if plan.kept and set(plan.kept.key) <= set(values):
        kept = plan.kept
        # A row whose update is skipped stays in its place, so that must no longer count as old.
        store = f"""IF EXISTS (SELECT FROM {plan.table} AS parent WHERE {kept.is_overwritten_by(values)}) THEN
            {insert} {kept.on_conflict(plan.layout, values)};
            IF NOT FOUND THEN
                DELETE FROM {kept.places} AS kept USING {plan.table} AS stored WHERE {_has_key(kept.key, values)}
                    AND {is_same} AND (kept.part, kept.place) = (stored.tableoid, stored.ctid);
                {unless_skipped}
            END IF;
        ELSE {store} END IF;"""
    return store


def _has_key(key: Sequence[str], values: dict[str, str]) -> str:
    return " AND ".join(f"stored.{sql_name(name)} = {values[name]}" for name in key)


def _update_or(otherwise: str, table: str, changes: dict[str, str], condition: str) -> str:
    assignments = ", ".join(f"{sql_name(name)} = {value}" for name, value in changes.items())
    return f"UPDATE {table} SET {assignments} WHERE {condition}; IF NOT FOUND THEN {otherwise} END IF;"


def _raise(session: Session, message: str) -> str:
    return f"RAISE USING MESSAGE = {session.literal(message)};"


def _in_hex(values: pa.Array) -> str:
    return as_array(pa.array([None if text is None else text.encode().hex() for text in values.to_pylist()]))


def _first_column_of(session: Session, plan: Plan, constraint: str) -> str | None:
    """A unique index need not be a constraint, but is reported as one."""
    found = session.execute(
        f"""SELECT attname FROM pg_attribute WHERE attrelid = {plan.layout.oid} AND attnum IN (
            SELECT conkey[1] FROM pg_constraint WHERE conrelid = attrelid AND conname = $1
            UNION SELECT indkey[0] FROM pg_index JOIN pg_class ON oid = indexrelid
                WHERE indrelid = attrelid AND relname = $1)""",
        [constraint],
    )
    return found[0][0] if found else None
