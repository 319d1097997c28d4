"""The command `state`."""

import json
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import click

from jvrunner import api
from jvrunner.cli.options import FAILED, PATH, leave, refusing_invalid, with_env, with_fetch, with_pipeline
from jvrunner.cli.terminal import aligned, printable
from jvrunner.diagnostics import counted, shown_path
from jvrunner.engine.summary import RunFailed

_KEYS_SHOWN = 10
_WIDTH = 100


@click.command()
@click.argument("file", type=PATH)
@with_env
@with_fetch
@with_pipeline
@click.option("--json", "as_json", is_flag=True, help="Print all of it, as JSON.")
def state(file: Path, as_json: bool, **chosen: Any) -> None:
    """Show what each destination remembers for the sources that keep state."""
    try:
        with refusing_invalid():
            found = api.stored_states(file, **chosen)
    except RunFailed as failure:
        leave(f"error: {failure}", FAILED)
    if as_json:
        print(json.dumps(list(map(asdict, found)), indent=2))
        return
    if not found:
        print(f"no processor in {shown_path(file)} keeps state")
    for each in found:
        size = counted(len(each.entries), "key") if each.entries else "no state yet"
        print(printable(f"{each.processor} in {each.destination}: {size}"))
        for line in aligned([list(map(_short, entry)) for entry in islice(each.entries.items(), _KEYS_SHOWN)]):
            print(f"  {line}")
        if len(each.entries) > _KEYS_SHOWN:
            print("  … (--json shows all)")


def _short(text: str) -> str:
    return printable(text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…")
