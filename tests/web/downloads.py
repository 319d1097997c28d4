"""What the tests of downloads share."""

CSV = "id,name\n1,Köln\n".encode()
ROWS = [{"id": "1", "name": "Köln"}]


def fetching(url, properties=""):
    return f'jvm:HttpExtractor ; jvm:url "{url}" ; {properties}'


def in_blocks(url, properties="", reading=""):
    return fetching(url, properties), f"jvm:CSVFileInterpreter ; {reading}", "jvm:TableInterpreter"


def at_once(url, properties="", reading=""):
    return (f'jvm:TableExtractor ; jvm:source "{url}" ; {properties} ; {reading}',)


def header(name, value):
    return f'jvm:headers ( [ jvm:name "{name}" ; jvm:value "{value}" ] )'


def redirect(location, **headers):
    return 302, {"Location": location, **headers}, b""
