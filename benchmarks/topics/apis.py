"""200,000 nested orders, 1,000 a page, from a server on loopback into two tables of PostgreSQL."""

import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote

from measuring import HERE, Result, peer_python, pipeline, side_by_side

sys.path.append(str(HERE.parent / "tests"))
import postgres

ORDERS, PAGE_SIZE = 200_000, 1000
JOB = """
<orders> a jvm:TableExtractor ; jvm:source "{url}orders" ; jvm:records "data" ;
    jvm:paging [ jvm:next "meta.cursor" ; jvm:queryParameter "cursor" ] ;
    jvm:columns (
        [ jvm:name "id" ; jvm:type jvm:integer ] [ jvm:name "updated_at" ; jvm:type jvm:timestamp ]
        [ jvm:name "status" ] [ jvm:name "total" ; jvm:type jvm:decimal ]
        [ jvm:name "customer_id" ; jvm:keyPath "customer.id" ; jvm:type jvm:integer ]
        [ jvm:name "customer" ; jvm:keyPath "customer.name" ]
        [ jvm:name "city" ; jvm:keyPath "customer.address.city" ]
        [ jvm:name "zip" ; jvm:keyPath "customer.address.zip" ]
        [ jvm:name "items" ; jvm:type jvm:jsonValue ] ) .
[] a jvm:Pipeline ; jvm:chain ( <orders> [ a jvm:PostgresLoader ; {database} ; jvm:table "orders" ] ) .
[] a jvm:Pipeline ; jvm:chain ( <orders>
    [ a jvm:TableUnnester ; jvm:column "items" ; jvm:keep "id" ; jvm:columns (
        [ jvm:name "sku" ] [ jvm:name "quantity" ; jvm:type jvm:integer ]
        [ jvm:name "price" ; jvm:type jvm:decimal ] ) ]
    [ a jvm:PostgresLoader ; {database} ; jvm:table "items" ] ) .
"""


@contextmanager
def shop(orders=ORDERS):
    command = [sys.executable, HERE / "peers/orders_api.py", str(orders), str(PAGE_SIZE)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def measure():
    with shop() as url, postgres.running() as server:
        database = f"postgresql://postgres:{quote(postgres.PASSWORD, safe='')}@127.0.0.1:{server.port}/postgres"
        ours, dlt = side_by_side(
            pipeline("orders", JOB.format(url=url, database=server.properties)),
            [peer_python(), HERE / "peers/with_dlt_rest.py", url, database],
            before=lambda: server.sql("CHECKPOINT"),
        )
        counts = "SELECT (SELECT count(*) FROM {}), count(*), sum(quantity) FROM {}"
        assert server.sql(counts.format("orders", "items")) == server.sql(
            counts.format("dlt.orders", "dlt.orders__items")
        )
    yield Result("200,000 nested orders into two PostgreSQL tables", ours, "dlt's REST source", dlt, 8)
