"""What the command line tells of its commands and processors."""


def test_help_names_every_command(project):
    shown = project.cli("--help").stdout
    assert all(f"  {name} " in shown for name in ("run", "validate", "plan", "infer", "convert", "new", "serve"))
    assert project.cli("-V").stdout.startswith("jvrunner ")
    assert project.cli("valdate", "x.ttl").returncode == 2


def test_list_describes_a_processor(project):
    assert "jvm:SQLiteLoader" in project.cli("list").stdout
    shown = project.cli("list", "range").stdout
    assert all(
        part in shown for part in ('Writes "output"', "jvm:end  (integer; required)", "default 1", "[ a jvm:Range ;")
    )
    assert "did you mean jvm:Range?" in project.cli("list", "Rnage").stderr
