"""Draws pipelines, bad rows, kills and outages, and holds each destination against a ledger of acknowledgements.

JVRUNNER_SEEDS is the number of seeds, and JVRUNNER_RUNS the runs for each. With `-s` it prints its counts.
"""

import http.client
import json
import os
import random
import signal
import sqlite3
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import count

import pytest

from drawn_destinations import Measure, PostgresTable, Row, SQLiteTable
from project import ROOT, chain, columns, eventually, free_port
from servers import web_server

RUNS = int(os.environ.get("JVRUNNER_RUNS", "6"))
SEEDS = int(os.environ.get("JVRUNNER_SEEDS", "2"))
ACTORS = (ROOT / "runner/jvrunner/testing/contract/actors.ttl").as_uri()
FAULT_INJECTOR = "<https://w3id.org/conn/jvm/contract#FaultInjector> ; <https://w3id.org/conn/jvm/contract#fault>"
COLUMNS = columns(time="timestamp", id="integer", amount="integer", text="text")
# A lock costs seconds of waiting, so it is the rarest.
EVENTS = {"calm": 2, "kill": 4, "kill within a commit": 4, "disconnect": 3, "restart": 3, "lock": 1}


@dataclass
class Request:
    source: int
    key: str | None
    rows: list[Row]
    has_garbage: bool
    sendings: int = 0
    acknowledged: bool = False

    def body(self):
        records = [row.json() for row in self.rows]
        if self.has_garbage:
            records.append(Row(0).json() | {"id": "no number"})
        return json.dumps(records)


def ask(port, method, path, body=None, headers=None):
    """The status and the JSON of the answer, or None if the server has gone."""
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request(method, path, body, headers or {})
            answer = connection.getresponse()
            return answer.status, json.loads(answer.read())
    except (ConnectionError, http.client.HTTPException):
        return None


class Machine:
    def __init__(self, project, server, seed):
        self.project, self.server, self.random = project, server, random.Random(seed)
        self.stores = [
            SQLiteTable(project / "a.sqlite", "plain"),
            SQLiteTable(project / "a.sqlite", "checked", checked=True),
            SQLiteTable(project / "b.sqlite", "keyed", key=True),
            PostgresTable(server, "plain"),
            PostgresTable(server, "checked", checked=True),
            Measure(project / "lake", "plain"),
            Measure(project / "lake", "keyed", key=True),
        ]
        self.snapshot = SQLiteTable(project / "b.sqlite", "snapshot")
        self.history = PostgresTable(server, "history")
        self.version = 1
        self.requests, self.ids = [], count(1)
        self.must_have, self.may_have = defaultdict(set), defaultdict(set)
        self.counts, self.recording = Counter(), threading.Lock()

    def polled_file(self, request, number):
        """Version 3 has the rows 30 and 31. Every third answer is no data."""
        if number % 3 == 0:
            return b"<html><body>Down for maintenance</body></html>"
        return f"id\n{self.version}0\n{self.version}1\n".encode()

    def run(self, url):
        (event,) = self.random.choices(list(EVENTS), list(EVENTS.values()))
        self.counts.update(["runs", f"runs with: {event}"])
        self._edit_pipeline(url, event)
        with (self.project / "log").open("w") as log:
            process = self.project.start("pipeline.ttl", stdout=log, stderr=log)
        for port in self.ports:
            eventually(lambda port=port: process.poll() is not None or ask(port, "GET", "/health"), seconds=60)
        self._send_some()
        with self._outage(event):
            self._send_some(process if event == "kill" else None)
        if not event.startswith("kill"):
            self._send_until_all_is_acknowledged()
            if self.polls:
                eventually(lambda: self.version * 10 in self.history.ids(), seconds=60)
            process.terminate()
        code = process.wait(60)
        assert code == (-signal.SIGKILL if event.startswith("kill") else 0), (self.project / "log").read_text()
        self._check()

    def _edit_pipeline(self, url, event):
        draw = self.random
        self.ports = [free_port(), free_port()]
        self.wired = [draw.sample(self.stores, draw.randint(1, 4)) for _ in self.ports]
        parts = [f"<> owl:imports <{ACTORS}> ."]
        for port, stores in zip(self.ports, self.wired, strict=True):
            source = f"<source-{draw.randrange(10**6)}>"
            host = draw.choice(["", "", "", 'jvm:host "other"']) if event != "kill within a commit" else ""
            parts.append(f"{source} a jvm:HttpSource ; jvm:port {port} ; jvm:columns {COLUMNS} ; {host} .")
            chains = []
            for store in stores:
                filters = draw.choice([[], [], ["id % 2 == 0", "id % 2 == 1"]])
                chains += [
                    chain(source, f'jvm:TableFilter ; jvm:expression "{test}"', store.loader) for test in filters
                ]
                if not filters:
                    chains.append(chain(source, store.loader))
            if event == "kill within a commit":
                fault = draw.choice(["kills before the commit", "kills after the commit", "kills after the commit"])
                injector = f'[] a jvm:Pipeline ; jvm:chain ( {source} [ a {FAULT_INJECTOR} "{fault}" ] ) .'
                chains.insert(draw.randint(0, len(chains)), injector)
            parts += chains
        self.polls = draw.random() < 0.5
        if self.polls:
            self.version += draw.randint(0, 1)
            poll = f'jvm:HttpExtractor ; jvm:url "{url}/rows.csv" ; jvm:every "50ms"'
            parts.append(f"<table> a jvm:TableInterpreter ; jvm:columns {columns(id='integer')} .")
            parts.append(
                chain(poll, "jvm:CSVFileInterpreter", "<table>", f'{self.snapshot.loader} ; jvm:mode "replace"')
            )
            parts.append(chain("<table>", f'{self.history.loader} ; jvm:mode "append"'))
        self.project.pipeline("\n".join(parts))

    def _new_request(self):
        draw = self.random
        kinds = [{}, {}, {}, {}, {"amount": -1}, {"text": "a\0b"}]
        rows = [Row(next(self.ids), **draw.choice(kinds)) for _ in range(draw.randint(1, 4))]
        key = f"key-{rows[0].id}" if draw.random() < 0.85 else None
        self.requests.append(Request(draw.randrange(2), key, rows, has_garbage=draw.random() < 0.15))
        return self.requests[-1]

    def _send_some(self, victim=None):
        """New requests, retries and needless repeats, several at a time."""
        keyed = [request for request in self.requests if request.key]
        requests = [request for request in keyed if not request.acknowledged][-20:]
        requests += self.random.sample(keyed, min(3, len(keyed)))
        requests += [self._new_request() for _ in range(12)]
        self.random.shuffle(requests)
        last_before_the_kill = self.random.choice(requests)
        with ThreadPoolExecutor(4) as senders:
            sent = [senders.submit(self._send, request) for request in requests]
            if victim:
                sent[requests.index(last_before_the_kill)].result()
                victim.kill()
        return [each.result() for each in sent]

    def _send_until_all_is_acknowledged(self):
        for request in self.requests:
            if request.key and not request.acknowledged:
                eventually(lambda request=request: self._send(request) in (200, 422), seconds=60)

    def _send(self, request):
        stores = self.wired[request.source]
        with self.recording:
            request.sendings += 1
            for store in stores:
                self.may_have[store].update(row.id for row in request.rows if store.holds(row))
        headers = {"Idempotency-Key": request.key} if request.key else {}
        status, answer = ask(self.ports[request.source], "POST", "/", request.body(), headers) or (None, None)
        assert status in (None, 200, 422, 503), answer
        with self.recording:
            self.counts[f"answers: {status}"] += 1
            if status in (200, 422):
                self._record(request, stores, answer)
        return status

    def _record(self, request, stores, answer):
        fit_everywhere = [row for row in request.rows if all(store.holds(row) for store in stores)]
        # A repeat gets the first answer, for which other destinations may have been wired.
        is_first = request.sendings == 1
        if is_first:
            rejected = len(request.rows) - len(fit_everywhere) + request.has_garbage
            assert (answer["accepted"], answer["rejected"]) == (len(fit_everywhere), rejected), answer
        request.acknowledged = True
        self.counts["duplicates"] += answer["duplicate"]
        self.counts["rejected rows"] += answer["rejected"]
        for store in stores:
            self.must_have[store].update(
                row.id for row in (request.rows if is_first else fit_everywhere) if store.holds(row)
            )

    def _outage(self, event):
        if event == "disconnect":
            self._disconnect()
        return {"restart": self._stopped, "lock": self._locked}.get(event, nullcontext)()

    def _disconnect(self):
        others = "backend_type = 'client backend' AND pid <> pg_backend_pid()"
        self.server.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")

    @contextmanager
    def _stopped(self):
        self.server.control("stop")
        try:
            yield
        finally:
            self.server.control("start")

    @contextmanager
    def _locked(self):
        with closing(sqlite3.connect(self.project / "a.sqlite", timeout=30, isolation_level=None)) as database:
            database.execute("BEGIN EXCLUSIVE")
            yield

    def _check(self):
        for store in self.stores:
            stored = Counter(store.ids())
            assert [number for number, times in stored.items() if times > 1] == [], f"doubled in {store.name}"
            assert sorted(self.must_have[store] - stored.keys()) == [], f"lost from {store.name}"
            assert sorted(stored.keys() - self.may_have[store]) == [], f"never sent to {store.name}"
        versions = [[10 * version, 10 * version + 1] for version in range(1, self.version + 1)]
        assert sorted(self.snapshot.ids()) in ([], *versions)
        history = sorted(self.history.ids())
        assert history == [number for version in versions if version[0] in history for number in version]


@pytest.mark.timeout(60 + 30 * RUNS)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_each_acknowledged_row_is_stored_once(project, postgresql, seed):
    machine = Machine(project, postgresql, seed)
    with web_server(machine.polled_file) as (url, _):
        for _ in range(RUNS):
            machine.run(url)
    machine.counts["acknowledged rows found in a destination"] = sum(map(len, machine.must_have.values()))
    print(json.dumps(machine.counts, sort_keys=True))
    assert machine.counts["answers: 200"] > 0
