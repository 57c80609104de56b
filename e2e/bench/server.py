"""Times `muslin up`: its start, its memory, and all that service.py measures. Usage: server.py BINARY."""

import json
import re
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from service import Endpoint, measure
from verdict import report

FOLDER = Path(__file__).parents[2] / "examples/bakery"
STARTS = 21


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    data_dir: Path
    seconds_to_start: float

    def megabytes(self, field: str) -> float:
        """`VmRSS` is its resident size now, and `VmHWM` the most that it has been."""
        found = re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        return int(found[0]) * 1024 / 1e6

    def endpoint(self, path: str, audience: str) -> Endpoint:
        token = subprocess.check_output([sys.argv[1], "token", "--audience", audience, "--data-dir", self.data_dir])
        url = json.loads((self.data_dir / "server.json").read_text())["url"]
        return Endpoint(url + path, token.decode().strip(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


@contextmanager
def serve(data_dir: Path) -> Iterator[Server]:
    command = [sys.argv[1], "up", str(FOLDER), "--port", "0", "--data-dir", str(data_dir)]
    started = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not (data_dir / "server.json").exists():
                if process.poll() is not None:
                    sys.exit(f"{command} failed")
                time.sleep(0.0005)
            yield Server(process, data_dir, time.perf_counter() - started)
        finally:
            process.terminate()


def start_time(data_dir: Path) -> float:
    with serve(data_dir) as server:
        return server.seconds_to_start * 1000


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        new, again = (statistics.median(start_time(Path(scratch, str(n))) for n in range(STARTS)) for _ in range(2))
        with serve(Path(scratch, "served")) as server:
            api, lake = server.endpoint("", "fabric"), server.endpoint("/onelake", "storage")
            api.call("GET", "/v1/workspaces")
            time.sleep(2)
            idle, peaks = server.megabytes("VmRSS"), []
            targets = measure(api, lake, lambda: peaks.append(server.megabytes("VmHWM")))
    return report(
        {
            f"ready in {new:.0f} ms on a new data directory, {again:.0f} ms on a used one (target 50)": new <= 50,
            f"{idle:.0f} MB when idle (target under 50)": idle < 50,
            f"{peaks[0]:.0f} MB at most, through the 1 GB transfers (target under 100)": peaks[0] < 100,
            **targets,
        }
    )


if __name__ == "__main__":
    sys.exit(main())
