"""Random arrivals, with runs that are killed and runs that race, end as a simple model says."""

import os
import random
import subprocess
import time
from datetime import date, timedelta

import pytest
from medallions import Project, csv

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("MEDALLION_SEEDS", "2")))
COLUMNS = '[contract.columns]\nid = "int64"\nname = "string"\ncity = "string"\namount = "int64"\nday = "date"\n'
KEYED = '[contract]\nkeys = "id"\n' + COLUMNS
ENTITIES = {
    "bronze.log": f'[source]\nfiles = "in/*.csv"\n[load]\nmode = "incremental"\n{COLUMNS}',
    "silver.copy": f'[source]\nentity = "bronze.log"\n[load]\nmode = "incremental"\nwatermark = "day"\n{COLUMNS}',
    "silver.latest": f"""[source]\nfiles = "in/*.csv"\n[load]\nmode = "incremental"\nwatermark = "day"\n{KEYED}
[[keys]]\ntable = "thing"\nbusiness_key = "id"\n[[check]]\nexpr = "amount >= 0"\non_fail = "quarantine"\n""",
    "gold.history": f"""[source]\nentity = "bronze.log"\n[load]\nmode = "scd2"\nwatermark = "_loaded_at"
effective = "day"\ntrack = ["city"]\n{KEYED}""",
}


class Model:
    """Takes one run's rows at a time. A row is (id, name, city, amount, day)."""

    def __init__(self):
        self.log, self.copy, self.latest, self.waiting, self.history = [], [], {}, [], {}

    def run(self, rows):
        self.log += rows
        since = max((row[4] for row in self.copy), default="")
        self.copy += [row for row in rows if row[4] >= since]
        self.merge(rows)
        self.version(rows)

    def merge(self, rows):
        since = max((row[4] for row in self.latest.values()), default="")
        rows = sorted((row for row in rows if row[4] >= since), key=lambda row: row[4])
        self.waiting = [old for old in self.waiting if all(old[0] != row[0] for row in rows)]
        self.waiting += [row for row in rows if row[3] < 0]
        self.latest.update({row[0]: row for row in rows if row[3] >= 0})

    def version(self, rows):
        for key, name, city, amount, day in sorted(
            {(row[0], row[4]): row for row in rows}.values(), key=lambda r: r[4]
        ):
            versions = self.history.setdefault(key, [{"city": city, "day": day, "from": "1900-01-01"}])
            if day < versions[-1]["day"]:
                continue
            if day == versions[-1]["day"]:
                versions[-1]["city"] = city
            elif city != versions[-1]["city"]:
                versions.append({"city": city, "day": day, "from": day})
            for version in versions:
                version.update(name=name, amount=amount)

    def versions(self):
        for key, versions in self.history.items():
            for it, end in zip(versions, [it["from"] for it in versions[1:]] + ["9999-12-31"], strict=True):
                yield key, it["from"], end, it["name"], it["city"], it["amount"], it is versions[-1]


def arrivals(chance, round_):
    def row():
        day = date(2026, 1, 1) + timedelta(2 * round_ + chance.randint(-3, 2))
        return (
            chance.randint(1, 6),
            chance.choice("ab"),
            chance.choice(["x", "y", None]),
            chance.randint(-1, 3),
            str(day),
        )

    return [[row() for _ in range(chance.randint(0, 6))] for _ in range(chance.randint(1, 2))]


def kill_after_a_write(project, writes):
    """Kills a run as soon as so many more commits and notes have been seen. Says whether it was still going."""

    def written():
        try:
            return set((project.workspace.data / "onelake").rglob("*.json"))
        except FileNotFoundError:
            return set()

    seen = written()
    goal = len(seen) + writes
    with subprocess.Popen(project.command("run"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len(seen := seen | written()) < goal:
            time.sleep(0.001)
        process.kill()
    return process.returncode < 0


def ordered(rows):
    return sorted(rows, key=repr)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_arrivals_with_kills_between_end_as_the_model_does(workspace, seed):
    project, model, chance = Project(workspace), Model(), random.Random(seed)
    project.write("metadata/keys/thing.toml", "")
    for name, text in ENTITIES.items():
        project.entity(name, text)
    kills, surrogates, issued = 0, {}, {}
    for round_ in range(6):
        files = arrivals(chance, round_)
        for number, rows in enumerate(files):
            project.write(f"in/{round_}-{number}.csv", csv("id,name,city,amount,day", *rows))
        kills += sum(kill_after_a_write(project, chance.randint(1, 11)) for _ in range(2))
        project.run()
        model.run([row for rows in files for row in rows])

        tables = {"bronze.log": model.log, "silver.copy": model.copy, "silver.latest": model.latest.values()}
        for name, expected in {**tables, "meta.quarantine.silver_latest": model.waiting}.items():
            assert ordered(project.rows(name, "id, name, city, amount, day")) == ordered(expected), (name, round_)
        columns = "history_key, id, valid_from::date, valid_to::date, name, city, amount, is_current"
        unknown, *versions = project.rows("gold.history", columns)
        assert (unknown[0], ordered(it[1:] for it in versions)) == (-1, ordered(model.versions())), round_
        for known, now in [
            (surrogates, {it[0]: it[1:3] for it in versions}),
            (issued, dict(project.rows("keys.sk.thing", "thing_sk, thing_bk") if model.log else [])),
        ]:
            assert known.items() <= now.items()
            assert sorted(now) == list(range(1, len(now) + 1))
            known.update(now)
    assert kills >= 4
    assert all(issued[key] == str(thing) for key, thing in project.rows("silver.latest", "thing_sk, id"))


@pytest.mark.parametrize("seed", SEEDS)
def test_runs_that_race_and_die_give_no_key_to_two_business_keys(workspace, seed):
    project, chance, names = Project(workspace), random.Random(seed), ["a", "b", "c", "d"]
    project.write("metadata/keys/thing.toml", "")
    for name in names:
        keys = '[[keys]]\ntable = "thing"\nbusiness_key = "id"'
        project.entity(f"bronze.{name}", f'[source]\nfiles = "{name}/*.csv"\n[load]\nmode = "incremental"\n{keys}')
    expected = {name: [] for name in names}
    for round_ in range(3):
        for name in names:
            ids = chance.sample(range(60 * (round_ + 1)), 25)
            expected[name] += ids
            project.write(f"{name}/{round_}.csv", csv("id", *[(it,) for it in ids]))
        commands = [project.command("run", "--entity", f"bronze.{name}") for name in [*names, *chance.sample(names, 2)]]
        *racers, doomed = [subprocess.Popen(it, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) for it in commands]
        time.sleep(chance.uniform(0.2, 1.5))
        doomed.kill()
        doomed.communicate()
        for racer in racers:
            errors = racer.communicate(timeout=120)[1]
            assert racer.returncode == 0, errors
    issued = project.rows("keys.sk.thing", "thing_sk, thing_bk")
    assert [key for key, _ in issued] == list(range(1, len({it for ids in expected.values() for it in ids}) + 1))
    keys = {int(business): key for key, business in issued}
    for name in names:
        assert project.rows(f"bronze.{name}", "id, thing_sk") == sorted((it, keys[it]) for it in expected[name])
