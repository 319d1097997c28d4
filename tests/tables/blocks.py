"""What the tests of the blocks between a file and a table share."""

from project import chain, columns

FILE = 'jvm:LocalFileExtractor ; jvm:filePath "in"'
TEXT, CSV = "jvm:TextFileInterpreter", 'jvm:CSVInterpreter ; jvm:delimiter ","'
NUMBERS = f'jvm:TableExtractor ; jvm:source "in" ; jvm:columns {columns(n="integer")}'
GRID = "a1,b1,c1\na2,b2\na3,b3,c3,d3\n"


def sheet(project, content, *steps):
    project.write("in", content)
    return " ".join(",".join(cell for cell in row.values() if cell is not None) for row in project.table(FILE, *steps))


def failure(project, content, *steps):
    project.write("in", content)
    return project.failure(chain(FILE, *steps, "probe:Collect"))


def source(name, properties=""):
    return f'jvm:TableExtractor ; jvm:source "{name}" ; {properties}'


def column(project, kind, cells, properties="", more=""):
    project.write("in.csv", "id;v\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells)))
    source = f'jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {columns(v=kind)} ; {properties}'
    return [row["v"] for row in project.table(source, more=more)]
