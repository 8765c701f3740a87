"""The arm64 build, under qemu-user, beside this machine's. make test-arm64 runs these."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["PINNA_BUILD"])
NATIVE = [BUILD / "pinna"]
ARM64 = [*shlex.split(os.environ["ARM64_RUN"]), BUILD / "arm64/pinna"]


def run(program, *arguments):
    environment = os.environ | {"PINNA_CONFIG": os.devnull, "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.check_output([*program, *arguments], env=environment, text=True)


def assert_same_answers(db, sounds):
    native, arm64 = (run(program, "locate", "--db", db, *sounds).splitlines() for program in (NATIVE, ARM64))
    assert len(native) == len(arm64) == len(sounds) > 0
    for here, there in zip(map(json.loads, native), map(json.loads, arm64)):
        assert here["status"] == there["status"] == "ok"
        assert there["azimuth_deg"] == pytest.approx(here["azimuth_deg"], abs=0.011)
        assert there["sigma_deg"] == pytest.approx(here["sigma_deg"], rel=0.02, abs=0.0011)


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("trainer", [NATIVE, ARM64], ids=["trained here", "trained on arm64"])
def test_the_demos_model_gives_the_same_azimuths_on_both(trainer, tmp_path):
    print(run(trainer, "demo", tmp_path / "demo"))
    assert_same_answers(tmp_path / "demo/store.db", sorted(tmp_path.glob("demo/at-*.wav")))
    assert_same_answers(tmp_path / "demo/board.db", sorted(tmp_path.glob("demo/board-*.wav")))
