"""A Jayvee model beside the same pipeline in Turtle, and beside the sqlite3 shell."""

import subprocess

from measuring import JVRUNNER, WORK, Result, flight_types, flights, side_by_side
from topics.tables import clear


def both_languages(name, source):
    """The commands that load a file of flights, from a model and from the Turtle that `convert` makes of it."""
    columns = ", ".join(f'"{column}" oftype {kind}' for column, kind in flight_types().items())
    (WORK / f"{name}.jv").write_text(f"""pipeline Flights {{
      File -> Text -> Cells -> Rows -> Store;
      block File oftype LocalFileExtractor {{ filePath: "{source.name}"; }}
      block Text oftype TextFileInterpreter {{ }}
      block Cells oftype CSVInterpreter {{ }}
      block Rows oftype TableInterpreter {{ header: true; columns: [{columns}]; }}
      block Store oftype SQLiteLoader {{ table: "t"; file: "out/t.sqlite"; }}
    }}""")
    with (WORK / f"{name}.ttl").open("wb") as turtle:
        subprocess.run([JVRUNNER, "convert", f"{name}.jv"], cwd=WORK, stdout=turtle, check=True)
    return [JVRUNNER, f"{name}.jv"], [JVRUNNER, f"{name}.ttl"]


def measure():
    whole, few = flights(), WORK / "flights-few.csv"
    few.write_text("".join(whole.read_text().splitlines(keepends=True)[:101]))
    model, turtle = side_by_side(*both_languages("few-flights", few), runs=9, before=clear)
    yield Result("a model of 100 rows", model, "in Turtle", turtle, 1 / 1.15)

    shell = ["sqlite3", "out/t.sqlite", f".import --csv {whole} t"]
    model, turtle, imported = side_by_side(*both_languages("all-flights", whole), shell, runs=5, before=clear)
    yield Result("flights.csv (31 MB) into SQLite, typed", model, "in Turtle", turtle, 1 / 1.15)
    yield Result("the same", model, "`sqlite3 .import`, untyped", imported, 1 / 1.1)
