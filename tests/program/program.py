"""Running pinna."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PINNA_BUILD", ROOT / "build"))
PINNA = BUILD / "check" / "pinna"


@contextmanager
def optimised():
    """Runs pinna without the sanitizers, ten times as fast, for tests of accuracy. PINNA_SANITIZE_ALL keeps them."""
    global PINNA
    sanitized, PINNA = PINNA, PINNA if os.environ.get("PINNA_SANITIZE_ALL") else BUILD / "pinna"
    try:
        yield
    finally:
        PINNA = sanitized


def pinna(*arguments, status=0, **options):
    """The finished process, which must have exited with the given status."""
    options = {"capture_output": True, "text": True} | options
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([PINNA, *map(str, arguments)], **options)
    assert done.returncode == status, done.stderr
    return done


def json_lines(*arguments, **options):
    return [json.loads(line) for line in pinna(*arguments, **options).stdout.splitlines()]
