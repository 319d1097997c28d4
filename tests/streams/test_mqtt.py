"""MqttSource on a real Mosquitto."""

import asyncio
import logging
import shutil
import subprocess
from contextlib import asynccontextmanager

import pytest

import jvrunner
import mosquitto
from jvrunner.loading import Options, load, place
from jvrunner.running import coordinated
from lake.lakes import rows
from project import ROOT, chain, columns, eventually, require
from streams.senders import CRASH, HANG_UP, ISO, MISFIT, REFUSED, SHELF, commits, shelved

SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"'
VALUES = f"jvm:columns {columns(value='integer')}"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch, caplog):
    require(mosquitto.program(), "Mosquitto")
    monkeypatch.setattr("jvrunner_processors.streams.mqtt.source.PAUSE_SECONDS", 0.02)
    caplog.set_level(logging.INFO, "jvrunner")


@pytest.fixture
def broker(project):
    with mosquitto.Broker(project.folder) as broker:
        yield broker


def source(url, more=VALUES, topic="sensors/#"):
    return f'jvm:MqttSource ; jvm:url "{url}" ; jvm:topic "{topic}" ; {more}'


def values(numbers):
    return [{"value": number} for number in numbers]


async def until(condition):
    await asyncio.to_thread(eventually, condition)


@pytest.fixture
def running(project, caplog):
    @asynccontextmanager
    async def running(*steps, ready="is subscribed", file="pipeline.ttl", dry_run=False):
        caplog.clear()
        options = Options()
        plan = place(load(project.pipeline(chain(*steps), file), options), options)
        async with coordinated(plan, options, dry_run=dry_run) as coordinator:
            run = asyncio.create_task(coordinator.run())
            try:
                await until(lambda: ready in caplog.text or run.done())
                yield
            finally:
                coordinator.drain()
                await run

    return running


async def test_each_format_is_read_and_a_bad_message_costs_only_itself(project, broker, running):
    steps = source(broker.url, f'{VALUES} ; jvm:topicColumn "topic"'), SHELF
    async with running(*steps):
        pass
    good = [("sensors/b", {"value": 1}), '{\n"value":\r\n2}', values([3, 4]), ("sensors/c", "value\n5\n")]
    bad = [b"\xff\xfe\0", "21.5", "", '{"value": 1', ("sensors/d", {"value": "x"}), {"value": 1, "more": 2}]
    broker.publish(*good, *bad, *values([6, MISFIT, REFUSED, 7, CRASH, 8]), [], {"value": 8})
    async with running(*steps):
        await until(lambda: len(shelved(project)) == 9)
    stored = [(row["topic"][-1], row["value"]) for commit in commits(project) for row in commit["rows"]]
    assert stored == list(zip("baaacaaaa", [1, 2, 3, 4, 5, 6, 7, 8, 8], strict=True))
    rejects = project.rejects()
    assert len(rejects) == len(bad) + 3
    assert all("sensors/" in each["row"] for each in rejects)
    assert [each["row"] for each in rejects if each["value"] == "x"] == ["x,sensors/d"]


async def test_a_field_cannot_pass_for_the_topic(project, broker, running):
    async with running(source(broker.url, 'jvm:topicColumn "topic"'), SHELF):
        broker.publish({"value": 1, "topic": "mine"}, {"value": 2})
        await until(lambda: shelved(project))
    assert [row for commit in commits(project) for row in commit["rows"]] == [{"value": 2, "topic": "sensors/a"}]
    assert [(each["column"], each["value"]) for each in project.rejects()] == [("topic", "mine")]


async def test_a_key_in_another_case_costs_its_neighbours_nothing(project, broker, running):
    steps = source(broker.url, 'jvm:topicColumn "topic"'), SQLITE
    async with running(*steps):
        pass
    broker.publish({"value": 1}, {"value": 0, "TOPIC": 1}, {"VALUE": 2}, {"value": 3})
    async with running(*steps):
        await until((project / "out.sqlite").exists)
    assert project.sql("SELECT value FROM t") == [(1,), (2,), (3,)]


async def test_restarts_lose_nothing_and_repeat_no_retained_message(project, broker, running):
    broker.publish({"value": 0}, retain=True)
    for last in (300, 600):
        async with running(source(broker.url), SHELF):
            await until(lambda last=last: len(shelved(project)) > last - 300)
        broker.publish(*values(range(last - 299, last + 1)))
    async with running(source(broker.url), SHELF):
        await until(lambda: 600 in shelved(project))
    assert shelved(project) == list(range(601))
    assert len(commits(project)) < 15, "far more than the broker's default of 20 share a commit"


@pytest.mark.parametrize("end", ["stop", "kill", "save and kill"])
async def test_what_waits_for_a_target_outlives_the_broker_and_is_stored_once(project, broker, running, caplog, end):
    async with running(source(broker.url), SHELF):
        project.write("away", "it is down")
        broker.publish("not a row", *values([1] * 50))
        await until(lambda: caplog.text.count("it is down"))
        if end == "save and kill":
            broker.save()
        if end == "stop":
            broker.stop()
        broker.kill()
        broker.start()
        await until(lambda: caplog.text.count("is subscribed") == 2)
        broker.publish(*values([1, 1, 2]))
        (project / "away").unlink()
        await until(lambda: 2 in shelved(project))
    assert shelved(project) == [1] * 52 + [2]
    assert len(project.rejects()) == 1
    assert ("has lost its session" in caplog.text) == (end == "kill")


async def test_a_full_inbox_leaves_the_rest_with_the_broker(project, broker, running, caplog, monkeypatch):
    monkeypatch.setattr("jvrunner_processors.streams.mqtt.inbox.MOST_BYTES", 4000)
    async with running(source(broker.url), SHELF):
        project.write("away", "it is down")
        broker.publish(*values(range(100)))
        await until(lambda: "it is down" in caplog.text)
        (project / "away").unlink()
        await until(lambda: 99 in shelved(project))
    assert shelved(project) == list(range(100))
    assert max(len(commit["rows"]) for commit in commits(project)) <= 10


async def test_a_stop_during_an_outage_acknowledges_nothing(project, broker, running, caplog):
    async with running(source(broker.url), SHELF):
        project.write("away", "it is down")
        broker.publish({"value": HANG_UP})
        await until(lambda: "it is down" in caplog.text)
    (project / "away").unlink()
    async with running(source(broker.url), SHELF):
        broker.publish({"value": 1})
        await until(lambda: 1 in shelved(project))
    assert shelved(project) == [HANG_UP, 1], "and a commit whose outcome is unknown is not made twice"


async def test_no_copy_and_no_preview_takes_the_messages_of_a_run(project, broker, running, caplog):
    async with running(source(broker.url), SHELF):
        pass
    broker.publish({"value": 1})
    for how in ({"file": "copy/pipeline.ttl"}, {"dry_run": True}):
        async with running(source(broker.url), SHELF, **how):
            assert "the new session" in caplog.text
    async with running(source(broker.url), SHELF):
        await until(lambda: shelved(project) == [1])


async def test_a_named_session_follows_an_edit_of_its_topics(project, broker, running):
    async with running(source(broker.url, 'jvm:clientId "me" ; jvm:topic "old"', "sensors/a"), SHELF):
        broker.publish({"value": 1})
        await until(lambda: shelved(project))
    broker.publish({"value": 2})
    async with running(source(broker.url, 'jvm:clientId "me"'), SHELF, file="moved.ttl"):
        broker.publish({"value": 3}, ("old", {"value": 0}), ("sensors/b", {"value": 4}))
        await until(lambda: 4 in shelved(project))
    assert shelved(project) == [1, 2, 3, 4]


async def test_it_waits_for_a_broker_that_is_not_there_yet(project, broker, running):
    broker.publish({"value": 1}, retain=True)
    broker.stop()
    async with running(source(broker.url), SHELF, ready="it will try again"):
        broker.start()
        await until(lambda: shelved(project) == [1])


def test_a_killed_run_loses_nothing(project, broker):
    def started():
        process = project.start(project.pipeline(chain(source(broker.url), SHELF)))
        assert any("is subscribed" in line for line in process.stderr)
        return process

    process = started()
    project.write("frozen", "")
    broker.publish(*values(range(100)))
    eventually((project / "waiting").exists)
    process.kill()
    process.wait()
    (project / "frozen").unlink()
    started()
    eventually(lambda: 99 in shelved(project))
    assert shelved(project) == list(range(100))


def test_the_job_in_the_manual(project, broker):
    def sensors():
        return sorted(row[1] for row in rows(project, "temperature", columns="sensor"))

    turtle = (ROOT / "docs/jobs.md").read_text().partition("```turtle sensors.ttl")[2].partition("```")[0]
    reading = {"time": ISO, "celsius": 61.5}
    broker.publish(reading, retain=True)
    process = project.start(project.pipeline(turtle), "-e", f"BROKER={broker.url}")
    assert any("is subscribed" in line for line in process.stderr)
    broker.publish(reading, ("sensors/b", reading))
    eventually(lambda: any(project.folder.glob("lake/*/_delta_log/*.json")) and len(sensors()) == 2)
    process.terminate()
    assert (process.wait(), sensors()) == (0, ["sensors/a", "sensors/b"])


async def test_tls_and_a_login(project, running):
    openssl = require(shutil.which("openssl"), "OpenSSL")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out own.pem -subj /CN=own"
    subprocess.run([openssl, *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)  # noqa: ASYNC221
    subprocess.run(["mosquitto_passwd", "-c", "-b", "users", "etl", "s3cret"], check=True)  # noqa: ASYNC221
    settings = ["certfile own.pem", "keyfile key.pem", "cafile own.pem", "require_certificate true"]
    with mosquitto.Broker(project.folder, *settings, "password_file users") as broker:
        url = broker.url.replace("mqtt", "mqtts")
        login = 'jvm:certificateFile "own.pem" ; jvm:keyFile "key.pem" ; jvm:username "etl" ; jvm:password "s3cret"'
        trusting = f'{login} ; jvm:caFile "own.pem"'
        for more, words in ((login, "certificate is not trusted"), (trusting.replace("s3", "se"), "Not authorized")):
            with pytest.raises(jvrunner.RunFailed, match=words):
                await jvrunner.run_async(project.pipeline(chain(source(url, more), SHELF)))
        async with running(source(url, trusting), SHELF):
            tls = {"ca_certs": "own.pem", "certfile": "own.pem", "keyfile": "key.pem"}
            broker.publish(*values(range(300)), tls=tls, auth={"username": "etl", "password": "s3cret"})
            await until(lambda: len(shelved(project)) == 300)


@pytest.mark.parametrize(
    ("url", "more", "words"),
    [
        ("http://localhost", "", "a broker is like mqtt://"),
        ("mqtt://me:s3cret@localhost", "", "give the login as jvm:username"),
        ("mqtt://localhost", 'jvm:topic "a/#/b"', "+ stands for one whole level"),
        ("mqtt://localhost", 'jvm:topic "+/a"', "could be stored twice"),
        ("mqtt://localhost", 'jvm:topic "sensors"', "could be stored twice"),
        ("mqtt://localhost", 'jvm:topic "a/+", "a/+/b" ; jvm:caFile "ca.pem"', "is for TLS"),
        ("mqtt://localhost", f'{VALUES} ; jvm:topicColumn "value"', "is also in jvm:columns"),
    ],
)
def test_validate(project, url, more, words):
    [fault] = project.faults(chain(source(url, more), SQLITE))
    assert words in fault.message
    assert "s3cret" not in fault.message


def test_validate_knows_the_topic_column(project):
    steps = source("mqtt://localhost", f'{VALUES} ; jvm:topicColumn "topic"'), f'{SQLITE} ; jvm:key ( "topic" )'
    assert project.faults(chain(*steps)) == []
