"""Kills, a full disk and a crowd. ENDURANCE_ROUNDS and ENDURANCE_SECONDS make them last longer."""

import itertools
import os
import random
import re
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import eventhouses
import pytest
import writing
from serving import Server, children

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("ENDURANCE_ROUNDS", "6"))
SECONDS = float(os.environ.get("ENDURANCE_SECONDS", "20"))
CLIENTS = 200
KINDS = ["file", "workspace", "transaction", "bulk", "events", "pipeline"]


@pytest.fixture
def writer(workspace):
    writing.prepare(workspace)
    with Server(workspace, workspace.root) as server:
        yield writing.Writer(server)


def endure(writer, kinds, strike, recover=lambda: None, patience=0.3):
    """Strikes at a random moment of each round of writing. Every acknowledged write must then be there."""
    numbers, chance = itertools.count(1), random.Random(5)
    acknowledged, refused = {kind: set() for kind in kinds}, []

    def write(kind, is_over):
        """At least once, and up to the first failure."""
        client = writer.another()
        with client.closing:
            for number in numbers:
                getattr(client, kind)(number)
                acknowledged[kind].add(number)
                if is_over.wait(0.1 if kind == "bulk" else 0.01):
                    return

    def write_calmly():
        (is_over := threading.Event()).set()
        for kind in kinds:
            write(kind, is_over)

    write_calmly()
    # A strike may miss every write, so a short run goes on until one has hit.
    for done in range(ROUNDS + 50):
        if done >= ROUNDS and refused:
            break
        with ThreadPoolExecutor(len(kinds)) as pool:
            is_over = threading.Event()
            writes = [pool.submit(write, kind, is_over) for kind in kinds]
            time.sleep(chance.uniform(0, patience))
            strike(chance)
            is_over.set()
        refused += [it.exception() for it in writes if it.exception()]
        recover()
        write_calmly()
    assert refused, "no write was interrupted"
    assert not [it for it in refused if "gave up waiting" in str(it)]
    reader = writer.another()
    with reader.closing:
        assert not reader.unended_jobs()
        for kind in kinds:
            assert not acknowledged[kind] - reader.stored(kind), kind


def descendants(pid):
    return [it for child in children(pid) for it in [child, *descendants(child)]]


def test_a_killed_host_keeps_what_it_acknowledged(writer):
    endure(writer, KINDS, lambda _: writer.server.kill(), writer.server.start)


@pytest.mark.parametrize(
    "kinds", [["transaction", "bulk", "file"], ["spark", "file", "pipeline"]], ids=["tds", "kernel"]
)
def test_a_killed_sidecar_loses_nothing_and_comes_back(writer, kinds):
    def kill_one(chance):
        with suppress(ProcessLookupError):
            os.kill(chance.choice(descendants(writer.server.process.pid)), signal.SIGKILL)

    endure(writer, kinds, kill_one)


def test_running_out_of_space_loses_nothing_and_passes_when_there_is_room(writer):
    def allow(size):
        resource.prlimit(writer.server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def fill(chance):
        allow(chance.choice([0, 1_000, 50_000, 1_000_000]))
        time.sleep(0.3)
        allow(resource.RLIM_INFINITY)

    endure(writer, KINDS, fill)


def usage(pid):
    """Megabytes, handles and threads of the server and its sidecars."""
    processes = [Path("/proc", str(it)) for it in [pid, *descendants(pid)]]
    status = "".join((it / "status").read_text() for it in processes)
    memory, threads = (sum(map(int, re.findall(rf"{name}:\s+(\d+)", status))) for name in ("RssAnon", "Threads"))
    return memory // 1000, sum(len(list((it / "fd").iterdir())) for it in processes), threads


def test_a_crowd_meets_no_error_and_leaves_no_growth(writer):
    """Each client has its own connections. What is stored stays about the same size, so that growth is a leak."""
    calls = [
        lambda client, own: client.server.call("GET", client.base),
        lambda client, own: client.file(own) or client.blob("GET", own),
        lambda client, own: client.sql("select count(*) from many"),
        lambda client, own: client.transaction(own),
        lambda client, own: client.events(own),
        lambda client, own: eventhouses.answer(client.server, client.kusto, "Events | summarize dcount(n)"),
    ]
    is_over, samples = threading.Event(), []

    def visit(own):
        client, chance, count = writer.another(), random.Random(own), 0
        with client.closing:
            client.sql("select 1")
            while not is_over.wait(chance.uniform(0, 3)):
                chance.choice(calls)(client, own) if own else client.pipeline(own)
                count += 1
        return count

    writer.another().bulk(0)
    with ThreadPoolExecutor(CLIENTS) as pool:
        visits = [pool.submit(visit, own) for own in range(CLIENTS)]
        for _ in range(20):
            time.sleep(SECONDS / 20)
            samples.append(usage(writer.server.process.pid))
        is_over.set()
    print(f"{sum(it.result() for it in visits)} calls; MB, handles and threads: {samples}")
    for figures in zip(*samples, strict=True):
        assert min(figures[15:]) <= 1.25 * max(figures[:10]), figures
