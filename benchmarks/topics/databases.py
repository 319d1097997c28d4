"""flights.csv ten times over (3.4 million rows), out of PostgreSQL."""

import sys

from measuring import HERE, WORK, Result, flights, once, peer_python, side_by_side
from topics.loading import url
from topics.tables import PARQUET, chained, clear, extractor

sys.path.append(str(HERE.parent / "tests"))
import postgres


def measure():
    with postgres.running() as server:
        table = f'{server.properties} ; jvm:table "flights"'
        once(chained("fill", extractor(flights(10)), f"[ a jvm:PostgresLoader ; {table} ]"))
        server.sql("VACUUM ANALYZE; CHECKPOINT")
        dlt = [peer_python(), HERE / "peers/dlt_from_postgres.py", url(server)]
        ours, plain, connectorx = side_by_side(
            chained("extract", f"[ a jvm:PostgresExtractor ; {table} ]", PARQUET),
            [*dlt, "pyarrow", WORK / "out"],
            [*dlt, "connectorx", WORK / "out"],
            before=clear,
        )
    yield Result("from PostgreSQL into Parquet", ours, "dlt", plain, 1.5)
    yield Result("from PostgreSQL into Parquet", ours, "dlt with connectorx", connectorx, 1.5)
    clear()
