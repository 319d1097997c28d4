"""Seeded files of about 300 MB that are unlike flights.csv. `share` makes a smaller one: 10 is a tenth.

python benchmarks/generated.py
"""

import json
import random

import duckdb

from measuring import WORK

CITIES = ["Gent", "Köln", "São Paulo", "Erlangen", "Malmö"]
SYLLABLES = "an be ch der ei für ge grö hä in keit lich mü ne ße sch ta über ung ver wa zu"


def written(name, rows, query, delimiter=","):
    """The CSV file of a query over the numbers `i`, in which `draw(i, n, below)` is row i's nth random number."""
    path = WORK / f"{name}-{rows}.csv"
    if not path.exists():
        partial = path.with_suffix(".partial")
        with duckdb.connect() as database:
            database.sql("CREATE MACRO draw(i, n, below) AS (hash(i * 1009 + n) % below)::BIGINT")
            database.sql(f"COPY ({query} FROM range({rows}) AS t(i)) TO '{partial}' (HEADER, DELIMITER '{delimiter}')")
        partial.rename(path)
    return path


def sensors(share=1):
    """A timestamp, a label and four floats."""
    query = """SELECT strftime(TIMESTAMP '2024-01-01' + to_seconds(i * 3 + draw(i, 0, 3)), '%Y-%m-%dT%H:%M:%S') AS time,
        'sensor-' || draw(i, 1, 200) AS sensor, (draw(i, 2, 600000) - 200000) / 1e4 AS temperature,
        draw(i, 3, 1000000) / 1e4 AS humidity, (950000 + draw(i, 4, 100000)) / 1e3 AS pressure,
        draw(i, 5, 5000000) / 1e6 AS voltage"""
    return written("sensors", 5_000_000 // share, query)


def fixed_decimals(share=1):
    """Like the sensors, but each float is like `12.340`, so that no cell shows which mark is the decimal one."""
    floats = ", ".join(f"format('{{:.3f}}', 10 + draw(i, {n}, 80000) / 1e3) AS value{n}" for n in range(4))
    query = f"SELECT TIMESTAMP '2024-01-01' + to_seconds(i) AS time, 'sensor-' || draw(i, 4, 200) AS sensor, {floats}"
    return written("fixed", 5_000_000 // share, query)


def bookings(share=1):
    """German: semicolons, `31.01.2024` and `123.456,78`, with nearly all amounts distinct."""
    query = """SELECT i AS Beleg, strftime(DATE '2015-01-01' + draw(i, 0, 3650)::INTEGER, '%d.%m.%Y') AS Datum,
        ['Köln', 'München', 'Erlangen', 'Gießen', 'Bremen'][1 + draw(i, 1, 5)] AS Filiale,
        replace(format('{:,}', draw(i, 2, 1100000) - 100000), ',', '.')
        || format(',{:02}', draw(i, 3, 100)) AS Betrag"""
    return written("bookings", 8_000_000 // share, query, delimiter=";")


def reviews(share=1):
    """Quoted prose with umlauts, commas, quotes and line breaks."""
    rng = random.Random(1)
    words = ["".join(rng.choices(SYLLABLES.split(), k=rng.randint(1, 4))) for _ in range(5000)]
    words = [rng.choices(["{}", "{},", "{}.", "{}.\n", '"{}"'], [84, 7, 5, 3, 1])[0].format(word) for word in words]
    listed = ", ".join(f"'{word}'" for word in words)
    query = f"""SELECT i AS id, 'Kunde ' || draw(i, 0, 50000) AS author, 1 + draw(i, 1, 5) AS stars,
        array_to_string(list_select([{listed}], [1 + draw(i, 3 + n, 5000) FOR n IN range(10 + draw(i, 2, 68))]), ' ')
        || '.' AS review"""
    return written("reviews", 750_000 // share, query)


def order(number, rng):
    """Some keys are in only some orders, as they are in the answers of shops."""
    customer = rng.randrange(100_000)
    items = [
        {"sku": f"S{rng.randrange(10_000)}", "qty": rng.randint(1, 5), "price": rng.randrange(10_000) / 100}
        for _ in range(rng.randrange(5))
    ]
    return {
        "id": number,
        "placed": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T{rng.randrange(24):02}:00:00Z",
        "status": rng.choice(["new", "paid", "sent"]),
        "customer": {"id": customer, "name": f"Customer {customer}", "address": {"city": rng.choice(CITIES)}},
        "items": items,
        **({"note": 'ring "twice"'} if rng.random() < 0.1 else {}),
    }


def orders(share=1):
    """The same nested orders in a file of each kind."""
    count = 1_200_000 // share
    lines, listed = WORK / f"orders-{count}.jsonl", WORK / f"orders-{count}.json"
    if not listed.exists():
        rng = random.Random(1)
        with lines.open("w", encoding="utf-8") as as_lines, listed.open("w", encoding="utf-8") as as_list:
            for number in range(count):
                text = json.dumps(order(number, rng), ensure_ascii=False, separators=(",", ":"))
                as_lines.write(f"{text}\n")
                as_list.write(f",\n{text}" if number else f"[{text}")
            as_list.write("]\n")
    return {"JSON Lines": lines, "one list": listed}


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    for share in (10, 1):
        print(sensors(share), bookings(share), reviews(share), *orders(share).values(), sep="\n")
