"""Running pinna serve on the stand-in card, and following what it says. Nothing here depends on how long it takes."""

import json
import os
import re
import signal
import socket
import struct
import subprocess
import time
from contextlib import contextmanager
from itertools import groupby

import jsonschema

from card import Card
from program import BUILD, ROOT

SANITIZER = os.environ.get("SERVE_VARIANT", "check")
SERVE = BUILD / SANITIZER / "pinna"
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs" / "line.schema.json").read_text()))
SOURCE_DEG = 20


def noisy_card(folder, **settings):
    """A microphone in the room of the calibration fixtures, with noise sounding from SOURCE_DEG."""
    return Card(BUILD, folder / "card", **{"source": "noise", "speed": 4} | settings).at(0, "azimuth", SOURCE_DEG)


class FedCard(Card):
    """A microphone that gives silence only as the test feeds it, and otherwise hangs like a driver that is stuck."""

    def __init__(self, folder):
        self.pipe = folder / "pipe.au"
        os.mkfifo(self.pipe)
        super().__init__(BUILD, folder / "card", file=self.pipe)

    @contextmanager
    def feeding(self):
        """Waits until the card is opened. Gives a function that takes a number of lines' worth of sound."""
        with self.pipe.open("wb", buffering=0) as pipe:
            pipe.write(struct.pack(">4sIiIII", b".snd", 24, -1, 3, 16000, 1))  # 16-bit mono of unknown length
            yield lambda lines: pipe.write(bytes(3200 * lines))


def eventually(probe):
    """The first true value that probe returns. The test's own timeout ends a wait in vain."""
    while not (value := probe()):
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        return reserved.getsockname()[1]


def phases(lines, key="status"):
    """The values that a member takes in turn."""
    return [value for value, _ in groupby(line.get(key) for line in lines)]


def unbroken(lines):
    return [line["seq"] for line in lines] == list(range(lines[0]["seq"], lines[0]["seq"] + len(lines)))


class Running:
    """A process whose output is read line by line. On leaving `with` it is stopped, and must exit with `status`."""

    def __init__(self, folder, *command, status=0, **options):
        folder.mkdir(parents=True, exist_ok=True)
        self.log_path, self.status = folder / "stderr", status
        with (folder / "stdout").open("w") as output, self.log_path.open("w") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=log, **options)
        self.output, self.partial = (folder / "stdout").open(), ""

    def __enter__(self):
        return self

    def __exit__(self, failure, *details):
        self.process.send_signal(signal.SIGKILL if failure else signal.SIGTERM)
        self.process.wait()
        self.output.close()
        print(self.log)
        assert failure or self.status is None or self.process.returncode == self.status

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def printed(self):
        return self.log_path.with_name("stdout").read_text()

    def while_alive(self, probe):
        def checked():
            alive, value = self.process.poll() is None, probe()
            assert value or alive, self.log
            return value

        return eventually(checked)

    def logged(self, pattern):
        return self.while_alive(lambda: re.search(pattern, self.log, re.MULTILINE))

    def read_line(self):
        def complete():
            self.partial += self.output.readline()
            return self.partial.endswith("\n")

        self.while_alive(complete)
        line, self.partial = self.partial[:-1], ""
        return line


class Service(Running):
    def __init__(self, store, card, *arguments, launcher=(), env=None, **options):
        command = (*launcher, SERVE, "serve", "--db", store, "--mic", "mic", *arguments)
        super().__init__(card.script.parent / "serve", *command, env=card.env | (env or {}), **options)
        self.lines = []

    def next(self):
        self.lines.append(json.loads(self.read_line()))
        return self.lines[-1]

    def until(self, **members):
        """The next line on standard output that has these members. It has been checked against the schema."""
        while not members.items() <= self.next().items():
            pass
        SCHEMA.validate(self.lines[-1])
        return self.lines[-1]

    def port(self, part):
        """On which the part was told to listen as port 0."""
        return int(self.logged(rf"^{part}: (http://)?127\.0\.0\.1:(\d+)")[2])


def serve_lines(store, card, count, *arguments, **options):
    """The lines of a run that ends by itself."""
    with Service(store, card, "--count", count, *arguments, **options) as service:
        service.until(seq=count)
        service.process.wait()
    return service.lines
