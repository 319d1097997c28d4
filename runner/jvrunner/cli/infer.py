"""The command `infer`."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from jvrunner.cli import started
from jvrunner.cli.options import FAILED, INVALID, leave
from jvrunner.diagnostics import Failure, counted
from jvrunner.graph.vocabulary import JVM
from jvrunner.pipeline.syntaxes import SYNTAXES


def infer(
    file: Annotated[Path, typer.Argument(help="A file that jvm:TableExtractor reads.", show_default=False)],
    encoding: Annotated[str | None, typer.Option(metavar="CODEC", help="As jvm:encoding.")] = None,
    delimiter: Annotated[str | None, typer.Option(metavar="CHARACTER", help="As jvm:delimiter.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="As jvm:sheetName.")] = None,
    records: Annotated[str | None, typer.Option(metavar="KEYS", help="As jvm:records.")] = None,
) -> None:
    """Read a whole file, and print a pipeline that loads it into SQLite with typed columns."""
    from jvrunner_processors.tables.inferring import infer_columns
    from jvrunner_processors.tables.reading import TableReading

    started()
    delimiter = "\t" if delimiter == r"\t" else delimiter
    try:
        codec = str(SYNTAXES[JVM.Encoding](encoding or "utf-8", Path()))
        if delimiter is not None and len(delimiter) != 1:
            raise ValueError("--delimiter takes one character")
    except ValueError as error:
        leave(error, INVALID)
    try:
        found = infer_columns(
            file, TableReading(encoding=codec, delimiter=delimiter, sheet_name=sheet, records=records)
        )
    except OSError as error:
        leave(f"cannot read {file}: {error.strerror}", INVALID)
    except Failure as failure:
        flags = {"encoding": "encoding", "delimiter": "delimiter", "sheetName": "sheet", "records": "records"}
        leave(re.sub(rf"jvm:({'|'.join(flags)})", lambda m: f"--{flags[m[1]]} ({m[0]})", str(failure)), FAILED)
    given = {"source": str(file), "encoding": encoding, "delimiter": delimiter, "sheetName": sheet, "records": records}
    properties = [f"jvm:{name} {_quoted(value)}" for name, value in given.items() if value is not None]
    width = max(len(_quoted(column.name)) for column in found.columns)
    stem = re.sub(r"\W+", "_", file.name.partition(".")[0]).strip("_") or "data"
    print(
        f"@prefix jvm: <{JVM}> .\n\n[] a jvm:Pipeline ; jvm:chain ( <read> <store> ) .\n\n<read> a jvm:TableExtractor ;"
    )
    for line in properties + ["jvm:ragged true"] * found.ragged:
        print(f"    {line} ;")
    print("    jvm:columns (")
    for column in found.columns:
        note = f"    # {' '.join(column.note.split())}" * bool(column.note)
        print(f"        [ jvm:name {_quoted(column.name):{width}} ; jvm:type jvm:{column.base} ]{note}")
    print(f'    ) .\n\n<store> a jvm:SQLiteLoader ; jvm:file "{stem}.sqlite" ; jvm:table "{stem}" .')
    print(
        f"read {counted(found.rows, 'row')}" + f"; {found.rejected:,} more would be rejected" * bool(found.rejected),
        file=sys.stderr,
    )


def _quoted(text: str) -> str:
    """JSON's escapes are all Turtle's too."""
    return json.dumps(text, ensure_ascii=False)
