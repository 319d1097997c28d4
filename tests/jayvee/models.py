"""Builds the parts of a model that a test is not about."""

from pathlib import Path

CASES = sorted((Path(__file__).parent / "cases").iterdir())

READ = """
  block File oftype LocalFileExtractor { filePath: "in.csv"; }
  block Cells oftype CSVFileInterpreter { }
"""
STORE = """
  block Store oftype SQLiteLoader { table: "t"; file: "out.sqlite"; }
"""


def model(columns='"n" oftype integer', inside="", through="", outside=""):
    """in.csv into the table t. `through` names the blocks of `inside` that the table passes."""
    steps = " -> ".join(["File", "Cells", "Rows", *through.split(), "Store"])
    rows = f"  block Rows oftype TableInterpreter {{ columns: [{columns}]; }}"
    return f"pipeline P {{\n  {steps};{READ}{rows}{STORE}{inside}\n}}\n{outside}"


def computing(expression, given="integer", gives="integer", name="x"):
    """A model that replaces the column n with the value of an expression."""
    inside = f"""
      block Step oftype TableTransformer {{ inputColumns: ["n"]; outputColumn: "n"; uses: T; }}
      transform T {{ from {name} oftype {given}; to y oftype {gives}; y: {expression}
      ; }}"""
    return model(f'"n" oftype {given}', inside, "Step")


def column(*values):
    return "".join(f"{value}\n" for value in ("n", *values))


def rows(*values):
    return {"t": [(value,) for value in values]}
