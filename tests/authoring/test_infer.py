"""`jvrunner infer`."""


def test_infer_prints_a_pipeline_that_loads_the_file_whole(project):
    late = {
        "n": "1",
        "late": "1",
        "zip": "12345",
        "price": "1,5",
        "ok": "yes",
        "day": "01/02/2024",
        "at": "2024-01-31 10:00",
        "odd": "1,200",
        "none": "",
    }
    rows = [late] * 3000 + [late | {"n": "NA", "late": "0.5", "zip": "007", "day": "13/02/2024"}]
    project.write(
        "my data.csv", "Title\n" + ";".join(late) + "\n" + "".join(";".join(row.values()) + "\n" for row in rows)
    )
    printed = project.cli("infer", "my data.csv").stdout
    assert "jvm:decimalMark" in printed
    project.write("inferred.ttl", printed)
    assert project.cli("inferred.ttl").returncode == 0
    assert project.sql("SELECT * FROM my_data", "my_data.sqlite")[-2:] == [
        (1, 1.0, "12345", 1.5, 1, "2024-02-01", "2024-01-31T10:00:00Z", "1,200", ""),
        (None, 0.5, "007", 1.5, 1, "2024-02-13", "2024-01-31T10:00:00Z", "1,200", ""),
    ]
