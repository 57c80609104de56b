"""A standalone Apache Spark on loopback: a master, two workers and a Connect server.

`APACHE_SPARK` is the folder that the Makefile builds. Run this file to get an address for recording answers.
"""

import os
import secrets
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

HOST = "127.0.0.1"
SECONDS_TO_START = 240
# Short runs never repay the optimising compiler.
JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=400m"
# A request for any host but loopback goes to a closed port.
JAVA += "".join(f" -D{scheme}.proxyHost={HOST} -D{scheme}.proxyPort=9" for scheme in ("http", "https"))
NEEDED = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.delta.log.cacheSize": 0,
}
FOR_TINY_DATA = {
    "spark.driver.extraJavaOptions": JAVA,
    "spark.executor.extraJavaOptions": JAVA,
    "spark.driver.memory": "2g",
    "spark.locality.wait": 0,
    "spark.default.parallelism": 1,
    "spark.sql.shuffle.partitions": 1,
    "spark.databricks.delta.snapshotPartitions": 1,
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.cache.maxEntries": 2000,
}


@dataclass
class Cluster:
    address: str
    ui: str
    # What a run needs, to be let in.
    variables: dict

    def get(self, path):
        with requests.Session() as http:
            http.trust_env = False
            api = f"{self.ui}/api/v1/applications"
            return http.get(f"{api}/{http.get(api).json()[0]['id']}/{path}").json()

    def workers(self):
        return [executor for executor in self.get("executors") if executor["id"] != "driver"]


def installation():
    """Spark's home, the class path of its extra jars, and the variables that its programs need."""
    folder = Path(os.environ["APACHE_SPARK"])
    home = next(folder.glob("lib/python*/site-packages/pyspark"))
    variables = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": HOST, "PYSPARK_PYTHON": str(folder / "bin/python")}
    return home, f"{folder}/jars/*", {**os.environ, **variables, "TZ": "UTC"}


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def is_open(port):
    with socket.socket() as caller:
        return caller.connect_ex((HOST, port)) == 0


@contextmanager
def cluster(scratch, needs_token=True):
    home, jars, environment = installation()
    master, connect, ui = free_ports(3)
    # A token goes without TLS only to the name `localhost`.
    variables = {"SPARK_CONNECT_AUTHENTICATE_TOKEN": secrets.token_urlsafe()} if needs_token else {}
    started = Cluster(f"sc://localhost:{connect}", f"http://{HOST}:{ui}", variables)
    environment |= variables | {
        "SPARK_DAEMON_JAVA_OPTS": f"{JAVA} -Dspark.master.rest.enabled=false",
        "SPARK_LOCAL_DIRS": str(scratch),
    }
    log, processes, deadline = scratch / "spark.log", [], time.monotonic() + SECONDS_TO_START

    def launch(program, *arguments):
        with log.open("ab") as file:
            command = [home / "bin" / program, *map(str, arguments)]
            options = {"stdout": file, "stderr": file, "cwd": scratch, "env": environment}
            processes.append(subprocess.Popen(command, start_new_session=True, **options))

    def daemon(name, *arguments):
        launch("spark-class", f"org.apache.spark.deploy.{name}", "--host", HOST, "--webui-port", 0, *arguments)

    def wait(condition):
        while not condition():
            assert time.monotonic() < deadline and all(p.poll() is None for p in processes), log.read_text()[-4000:]
            time.sleep(0.2)

    settings = NEEDED | FOR_TINY_DATA
    settings |= {
        "spark.master": f"spark://{HOST}:{master}",
        "spark.driver.extraClassPath": jars,
        "spark.executor.extraClassPath": jars,
        "spark.connect.grpc.binding.address": HOST,
        "spark.connect.grpc.binding.port": connect,
        "spark.ui.port": ui,
    }
    try:
        daemon("master.Master", "--port", master)
        wait(lambda: is_open(master))
        for name in ("first", "second"):
            daemon("worker.Worker", "--cores", 1, "--memory", "1g", "-d", scratch / name, settings["spark.master"])
        words = [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
        server = "org.apache.spark.sql.connect.service.SparkConnectServer"
        launch("spark-submit", *words, "--class", server, "spark-internal")
        wait(lambda: is_open(connect) and len(started.workers()) == 2)
        yield started
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, cluster(Path(folder), needs_token=False) as running:
        input(f"{running.address} serves until you press Enter.")
