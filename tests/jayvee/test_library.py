"""The standard library, from Jayvee and from Turtle."""

import zipfile
from itertools import product
from string import ascii_uppercase, digits

import pycountry
import pytest

import jvrunner
from jayvee.models import STORE, column, model, rows
from project import chain, columns


@pytest.mark.parametrize(
    ("kind", "attribute", "alphabet", "length"),
    [
        ("Alpha2", "alpha_2", ascii_uppercase, 2),
        ("Alpha3", "alpha_3", ascii_uppercase, 3),
        ("Numeric", "numeric", digits, 3),
    ],
)
def test_of_all_possible_codes_the_countries_are_kept(project, jayvee, kind, attribute, alphabet, length):
    project.write("in.csv", column(*map("".join, product(alphabet, repeat=length)), "de", "DE ", "2760"))
    codes = sorted(getattr(country, attribute) for country in pycountry.countries)
    assert jayvee.run(model(f'"n" oftype CountryCode{kind}')) == rows(*codes)


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("Percent", [0, 12.5, 100], [-0.1, 100.1]),
        ("DOI", ["10.1000/182", "10.1016/j.jmb.2009.(01)"], ["doi:10.1000/182", "10.1/x", "10.1000/"]),
        ("DateYYYYMMDD", ["2024-01-31"], ["20240131", "2024-13-01", "2024-01-32"]),
        ("SiUnit", ["Meter^(1.0)", "(10^-3.0) * Volt^(1.0)  KiloGram^(-1.0)"], ["Foot^(1.0)", "Meter"]),
        ("PressureUnitPascal", ["Pascal^(1.0)", "(10^6.0) * Pascal^(1.0)"], ["Meter^(1.0)", "Pascal^(2.0)"]),
        ("LengthUnitMeter", ["Meter^(1.0)", "NanoMeter^(1.0)"], ["Meter^(1.0) Meter^(1.0)", "xMeter^(1.0)"]),
        ("TemperatureUnitKelvin", ["Kelvin^(1.0)"], ["Celsius^(1.0)"]),
        ("GTFSColor", ["00ff7F"], ["#00FF7F", "FFF", '""']),
        ("GTFSCurrency", ["EUR"], ["eur", "€"]),
        ("GTFSDate", ["20240131"], ["2024-01-31", "20241301"]),
        ("GTFSTime", ["6:05:00", "25:30:59"], ["06:60:00", "6:05", '""']),
        ("GTFSUrl", ["https://example.org/a?b=c"], ["example.org", "https://a b"]),
        ("GTFSLatitude", [-90, 90], [90.5]),
        ("GTFSLongitude", [-180, 145.5], [180.5]),
        ("GTFSNonNegativeDecimal", [0, 0.5], [-0.5]),
        ("GTFSNonNegativeInteger", [0, 7], [-1, 0.5]),
        ("GTFSEnumTwo", [0, 1], [-1, 2]),
        ("GTFSEnumOneOrTwo", [1, 2], [0, 3]),
        ("GTFSEnumThree", [0, 2], [-1, 3]),
    ],
)
def test_a_value_type_keeps_only_its_values(project, jayvee, kind, good, bad):
    project.write("in.csv", column(*good, *bad))
    assert jayvee.run(model(f'"n" oftype {kind}')) == rows(*good)


def test_dois_lose_their_resolver(project, jayvee):
    prefixes = ["", "https://doi.org/", "http://dx.doi.org/", "doi.org/", "DOI: "]
    project.write("in.csv", column(*(f"{prefix}10.1000/182" for prefix in prefixes)))
    text = model('"n" oftype text', 'block Bare oftype DOIStandardizer { doiColumn: "n"; }', "Bare")
    assert jayvee.run(text) == rows(*["10.1000/182"] * len(prefixes))


def test_turtle_has_the_library_too(project, server):
    project.write("in.csv", "country;share\nCÖ;1\nNA;2,5\nDE;101\n".encode("cp1252"))

    project.run(
        chain(
            f'jvm:CSVExtractor ; jvm:url "{server}/in.csv" ; jvm:encoding "cp1252"',
            f"jvm:TableInterpreter ; jvm:columns {columns(country='CountryCodeAlpha2', share='Percent')}",
            'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"',
        )
    )

    assert project.sql("SELECT * FROM t") == [("NA", 2.5)]
    assert "code of a country" in project.rejects()[0]["reason"]


FEED = {
    "agency": '\ufeffagency_name,agency_url,agency_timezone\n"Ferries, ""Fast""",https://example.org,Europe/Oslo',
    "stops": "stop_lon,stop_lat,stop_id,stop_name,location_type,extra\r\n170.125,-45.5,007,Quay,,x\r\n,,node,,3,\r\n",
    "routes": "route_id,route_short_name,route_type,route_color\nNA,1,1200,\nb,2,4,00FF7F\n",
    "trips": "route_id,service_id,trip_id,direction_id\nNA,week,t,\n",
    "stop_times": "trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type\n"
    "t,6:00:00,6:00:00,007,1,3\nt,,,007,2\nt,25:10:00,25:10:00,007,3,\n",
    "calendar": "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date\n"
    "week,1,1,1,1,1,0,0,20240101,20241231\n",
    "calendar_dates": "service_id,date,exception_type\nweek,20240501,2\n",
    "fare_attributes": "fare_id,price,currency_type,payment_method,transfers\nf,1.250,NOK,0,\n",
    "fare_rules": "fare_id,route_id\nf,b\n",
    "frequencies": "trip_id,start_time,end_time,headway_secs\nt,6:00:00,26:00:00,600\n",
    "shapes": "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\ns,-45.5,170.125,0\n",
}
REQUIRED = ("agency", "stops", "routes", "trips", "stop_times")


def feed(project, server, files):
    """Serve a feed, and return the model that loads all eleven files."""
    with zipfile.ZipFile(project / "gtfs.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.txt", text)
    branches = (
        f"Feed -> {name} -> Store{name}; block {name} oftype GTFS{name.title().replace('_', '')}Interpreter {{ }}"
        + STORE.replace("Store", f"Store{name}").replace('"t"', f'"{name}"')
        for name in FEED
    )
    return f'pipeline P {{ block Feed oftype GTFSExtractor {{ url: "{server}/gtfs.zip"; }} {"".join(branches)} }}'


def test_every_valid_row_of_a_feed_is_loaded(project, jayvee, server):
    tables = jayvee.run(feed(project, server, FEED))

    assert {name: len(table) for name, table in tables.items()} == {
        name: len(text.splitlines()) - 1 for name, text in FEED.items()
    }
    assert project.rejects() == []
    assert project.sql("SELECT agency_id, agency_name FROM agency") == [(None, 'Ferries, "Fast"')]
    assert project.sql("SELECT stop_id, stop_lon FROM stops") == [("007", 170.125), ("node", None)]
    assert project.sql("SELECT price, transfers FROM fare_attributes") == [(1.25, None)]


def test_an_optional_file_that_a_feed_lacks_is_an_empty_table_and_a_bad_row_is_rejected(project, jayvee, server):
    files = {name: FEED[name] for name in REQUIRED}
    files["stops"] += "0,91,pole,,,\r\n0,0,,,,\r\n"

    tables = jayvee.run(feed(project, server, files))

    assert {name for name, table in tables.items() if not table} == FEED.keys() - REQUIRED
    assert project.sql("SELECT count(fare_id) FROM fare_rules") == [(0,)]
    assert [row["column"] for row in project.rejects()] == ["stop_lat", "stop_id"]


def test_a_feed_without_a_required_file_fails(project, jayvee, server):
    with pytest.raises(jvrunner.RunFailed, match=r"trips\.txt"):
        jayvee.run(feed(project, server, {name: FEED[name] for name in FEED if name != "trips"}))
