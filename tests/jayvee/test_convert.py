"""What `convert` prints. That it gives the same tables is shown wherever a test runs a model both ways."""

import re

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from rdflib import Graph

from jayvee.models import model
from jvrunner.language import JVM, as_written
from jvrunner_processors.jayvee.writing import as_turtle

MODEL = """\
// Wells, by how full they are.
use { Fill } from "./types.jv";

pipeline Wells {
  File -> Cells -> Rows -> Store;
  Rows -> Copy;

  /**
   * Updated each night,
   * but not on Sundays.
   */
  block File oftype LocalFileExtractor { filePath: requires SOURCE; }
  block Cells oftype CSVFileInterpreter {
    delimiter: ";"; // not a comma
    enclosing: '"';
  }
  block Rows oftype TableInterpreter {
    columns: [
      "id" oftype text,
      // "depth" oftype decimal,
      "fill (%)" oftype Fill, // of capacity
    ];
  }
  block Store oftype SQLiteLoader { table: "http://wells"; file: "wells.sqlite"; }
  block Copy oftype CSVFileLoader { file: "wells.csv"; }
}
// The end.
"""
TYPES = """\
// Not needed here.
publish valuetype Depth oftype decimal { constraints: []; }
// In whole percent.
publish valuetype Fill oftype integer { constraints: [Full]; }
constraint Full on integer: value >= 0
  and value <= 100;
"""
TURTLE = '''\
# A relative path starts at the folder of this file.
@prefix jvm: <https://w3id.org/conn/jvm#> .

# Wells, by how full they are.
<Wells> a jvm:Pipeline ;
    jvm:chain ( <File> <Cells> <Rows> <Store> ) ;
    jvm:chain ( <Rows> <Copy> ) .

# Updated each night,
# but not on Sundays.
<File> a jvm:LocalFileExtractor ; jvm:filePath [ jvm:parameter "SOURCE" ] .

<Cells> a jvm:CSVFileInterpreter ;
    jvm:delimiter ";" ;    # not a comma
    jvm:enclosing '"' .

<Rows> a jvm:TableInterpreter ;
    jvm:columns (
        [ jvm:name "id"       ; jvm:type jvm:text ; jvm:required true ]
        # "depth" oftype decimal,
        [ jvm:name "fill (%)" ; jvm:type <Fill>   ; jvm:required true ] ) ;    # of capacity
    jvm:guessThousands false ;
    jvm:maxRejected "100%" .

<Store> a jvm:SQLiteLoader ;
    jvm:table "http://wells" ;
    jvm:file "wells.sqlite" ;
    jvm:maxRejected "100%" .

<Copy> a jvm:CSVFileLoader ;
    jvm:file "wells.csv" ;
    jvm:maxRejected "100%" .

# The end.

# From types.jv

# In whole percent.
<Fill> a jvm:ValueType ;
    jvm:base jvm:integer ;
    jvm:constraint <Full> .

<Full> a jvm:ExpressionConstraint ;
    jvm:on jvm:integer ;
    jvm:expression """value >= 0
  and value <= 100""" .
'''


def test_the_turtle_has_the_order_names_and_comments_of_the_model(project):
    project.write("model.jv", MODEL)
    project.write("types.jv", TYPES)

    done = project.cli("convert", "model.jv")

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == TURTLE


def test_a_model_with_an_error_is_not_converted(project):
    project.write("model.jv", model('"n" oftype int'))
    done = project.cli("convert", "model.jv")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("model.jv:5:")


def test_another_language_is_not_converted(project):
    done = project.cli("convert", project.write("model.yaml", ""))
    assert (done.returncode, done.stdout) == (2, "")
    assert "ends in .jv or .ttl" in done.stderr


@settings(max_examples=30)
@given(text=st.text(st.sampled_from("\"'\\\n\r\t#/*; a\0\x0c\u2028é😀"), min_size=1))
def test_any_string_and_any_comment_survive(project, text):
    # An escaped quote before a semicolon ends the string, as it does in Jayvee.
    assume(not re.search(r"'\s*;", text))
    string = text.replace("\\", "\\\\").replace("\r", "\\r")
    string = string.replace("'", "\\'")
    path = project.write("model.jv", model().replace('"t";', f"'{string}.'; /* {text.replace('*/', '')} */"))

    graph = Graph().parse(data=as_turtle(as_written(path)), format="turtle")

    assert [str(table) for table in graph.objects(None, JVM.table)] == [f"{text}."]
