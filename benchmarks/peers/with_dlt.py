"""A CSV file through dlt, the fastest way that it offers: Arrow batches. Arguments: the file, and a folder or a URL."""

import sys
import tempfile

import dlt
from pyarrow import csv

source, target = sys.argv[1:]
to_postgres = target.startswith("postgresql:")
destination = dlt.destinations.postgres(target) if to_postgres else dlt.destinations.filesystem(target)
with tempfile.TemporaryDirectory() as state:
    batches = csv.open_csv(source, read_options=csv.ReadOptions(block_size=2**24))
    dlt.pipeline("flights", destination=destination, dataset_name="dlt", pipelines_dir=state).run(
        iter(batches),
        table_name="flights",
        write_disposition="replace",
        loader_file_format="csv" if to_postgres else "parquet",
    )
