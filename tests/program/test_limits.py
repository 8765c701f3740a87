"""Input past a limit of core/limits.h is refused within a cap on memory and processor time.

Where it can, the input never ends, so a check that came only after reading it all would break a cap. The limits on
serve's clients and addresses are tested with serve.
"""

import os
import resource
import struct
import subprocess
from contextlib import suppress
from itertools import chain, count, repeat

import pytest
from card import Card
from program import BUILD, PINNA
from rig import QUICK
from stores import HEADER, small_store, sql


def assert_refused(words, *arguments, chunks=(), status=1, most_mb=150, most_cpu_s=5, env=os.environ):
    """The chunks go to standard input. The sanitizer maps terabytes, so it caps the memory in place of RLIMIT_AS."""
    caps = f":hard_rss_limit_mb={most_mb}:max_allocation_size_mb={most_mb}:quarantine_size_mb=0"
    process = subprocess.Popen(
        [PINNA, *map(str, arguments)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=env | {"ASAN_OPTIONS": env["ASAN_OPTIONS"] + caps},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (most_cpu_s, most_cpu_s)),
    )
    with suppress(BrokenPipeError):
        for chunk in chunks:
            process.stdin.write(chunk if isinstance(chunk, bytes) else chunk.encode())
    said = process.communicate()[1].decode()
    assert process.returncode == status and words in said, said


def without_end(head, text):
    return chain([head], repeat(text * (1 + 65536 // len(text))))


def sound_header(rate_hz, channels):
    """Of a 16-bit AU file of unknown length."""
    return struct.pack(">4sIiIII", b".snd", 24, -1, 3, rate_hz, channels)


@pytest.mark.parametrize(
    "words, chunks",
    [
        ("line 1000001: the table is past the limit", without_end("", "1\n")),
        ("line 1: the row is past the limit", without_end("", "1")),
        ("line 2: the row is past the limit", without_end('1\n"', "1\n")),
        ("line 1: the row is past the limit", repeat("1," * 32768 + "1\n")),
        ("limit of 10000 clouds", chain(["cloud,x\n"], (f"{n},{n}\n" for n in count()))),
    ],
    ids=["points", "line", "open quote", "columns", "clouds"],
)
def test_a_table_of_points(words, chunks):
    assert_refused(words, "embed", "-", chunks=chunks)


@pytest.mark.optimised
def test_the_numbers_in_a_table_and_in_its_graph():
    rows = without_end("", "1," * 9999 + "1\n")
    assert_refused("line 5001: the table is past the limit", "embed", "-", chunks=rows, most_mb=1000, most_cpu_s=60)
    rows = (f"{n}\n" for n in range(10000))
    assert_refused("at most 5000 neighbours", "embed", "-", "--neighbours", 5001, chunks=rows)


@pytest.mark.parametrize(
    "words, chunks",
    [
        ("line 50002: there are more than the limit of 50000 takes", without_end(HEADER, "0.wav,1,a\n")),
        ("limit of 2000 clouds", [HEADER, *(f"0.wav,,{n}\n" for n in range(2001))]),
        ("longer than 200 bytes", without_end(HEADER, f"0.wav,1,{'a' * 201}\n")),
        ("line 2: the row is past the limit", without_end(HEADER, "a")),
    ],
    ids=["takes", "clouds", "name", "line"],
)
def test_a_manifest(tmp_path, words, chunks):
    assert_refused(words, "import", "--db", tmp_path / "s.db", "-", chunks=chunks)


@pytest.mark.parametrize(
    "words, rate_hz, channels, size",
    [
        ("longer than the limit of 60 s", 48000, 2, 1 << 32),
        ("too short", 48000, 1, 24 + 2 * 9599),
        ("a rate of 3999 Hz", 3999, 1, 1 << 32),
        ("a rate of 384001 Hz", 384001, 1, 1 << 32),
        ("65 channels", 48000, 65, 1 << 32),
    ],
)
def test_a_take(tmp_path, words, rate_hz, channels, size):
    take = tmp_path / "take.au"
    take.write_bytes(sound_header(rate_hz, channels) + b"\1\2\3")
    os.truncate(take, size)  # which takes no room on the disk
    assert_refused(words, "import", "--no-responses", "--db", tmp_path / "s.db", "-", chunks=[HEADER, f"{take},0,a\n"])
    take.unlink()


@pytest.mark.parametrize(
    "words, card, arguments, status",
    [
        ("offers no rate from 4000 to 384000 Hz", {"rate": 768000}, [], 1),
        ("has 65 channels", {"channels": 65}, [], 1),
        ("36000 angles; the limit is 2000", {}, ["--angles", "0:359.99:0.01"], 2),
        ("50400 takes; the limit is 50000", {}, ["--angles", "0:359.5:0.5", "--passes", 70], 2),
    ],
)
def test_a_card_and_a_sweep(tmp_path, words, card, arguments, status):
    call = ["acquire", "--db", tmp_path / "s.db", *QUICK, "--turntable", "manual", *arguments]
    assert_refused(words, *call, status=status, env=Card(BUILD, tmp_path, **card).env)


@pytest.mark.parametrize("takes, clouds", [(50001, 3), (2001, 2001)])
def test_a_training(tmp_path, takes, clouds):
    db = small_store(tmp_path)
    numbers = "WITH RECURSIVE numbers(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)"
    sql(db, f"{numbers} INSERT OR IGNORE INTO clouds (id, sweep, name) SELECT n, 1, n FROM numbers", clouds)
    new_takes = f"SELECT n, '', 1 + n % {clouds}, NULL, '', 8000, 8000, 16, 0, 1, 1, 'whole', NULL FROM numbers"
    sql(db, f"{numbers} INSERT OR REPLACE INTO takes {new_takes}", takes)
    assert_refused(f"{takes} takes in {clouds} clouds are too many", "train", "--db", db)


def test_a_line_of_the_configuration():
    assert_refused("longer than 8192 bytes", "list", "--config", "/dev/stdin", chunks=without_end("", "a"), status=2)
