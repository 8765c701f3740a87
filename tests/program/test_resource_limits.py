"""Under ulimit, a command works or fails with a message. The sanitizer maps terabytes, so these run the plain build."""

import os
import resource
import subprocess

import numpy as np
import pytest
import soundfile as sf
from program import BUILD


@pytest.fixture
def commands(arc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    sf.write("in.wav", random.normal(0, 0.1, 16000), 16000)
    np.savetxt("points.csv", random.normal(size=(400, 20)), delimiter=",")
    assert limited(f"backup --db {arc} s.db").returncode == 0
    return ["locate --db s.db in.wav", "embed points.csv", "suppress in.wav out.wav", "report --db s.db r.html"]


def limited(command, **kilobytes):
    def set_limits():
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
        for name, size in kilobytes.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (1024 * size, 1024 * size))

    env = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    with open("stdout", "w") as stdout:
        return subprocess.run([BUILD / "pinna", *command.split()], env=env, preexec_fn=set_limits, stdout=stdout,
                              stderr=subprocess.PIPE, text=True)


def test_a_limit_on_memory_never_makes_a_command_spin(commands):
    for command in "--version", "list --db s.db":
        assert limited(command, AS=150000).returncode == 0
    for command in commands:
        assert limited(command, AS=300000).returncode == 0
        for done in limited(command, AS=150000), limited(command, DATA=60000):
            assert done.returncode == 0 or (done.returncode == 1 and "out of memory" in done.stderr), done.stderr


def test_a_limit_on_file_size_is_named(commands, tmp_path):
    for command in *commands[1:], "backup --db s.db copy.db", "export --db s.db takes", "train --db s.db":
        done = limited(command, FSIZE=8)
        assert done.returncode == 1 and "File too large" in done.stderr, (command, done.stderr)
    assert not list(tmp_path.rglob("*.pinna-partial"))
