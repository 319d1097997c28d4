"""A filter from one Arrow stream to another."""

import sys

import pyarrow as pa

table = pa.ipc.open_stream(sys.stdin.buffer).read_all().sort_by([("n", "descending")])
with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as out:
    out.write_table(table)
