"""Calibrating from SOFA files, as netCDF and h5py write them."""

import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from program import BUILD, PINNA, pinna
from scipy import signal
from scipy.spatial.transform import Rotation
from stores import listed, sql

KEMAR = Path("/usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa")
SPHERICAL = {"Type": "spherical", "Units": "degree, degree, metre"}
RING = [(azimuth, 0, 1) for azimuth in (0, 10, 20)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_sofa(sources=RING, attributes=SPHERICAL, count=None, taps=64, data_type="FIR", **others):
    """Both receivers get the same response, but Data.Delay holds the second back by the measurement's number.
    The others are further variables, or replace these: values, or values and attributes."""
    count = count or len(sources)
    responses = np.random.default_rng(0).normal(size=(count, 1, taps)).repeat(2, axis=1)
    delays = np.c_[np.zeros(count), 1 + np.arange(count) % 100]
    variables = {"SourcePosition": (sources, attributes), "Data_IR": responses, "Data_SamplingRate": [16000]}
    with netCDF4.Dataset("set.SOFA", "w") as file:
        file.setncatts({"Conventions": "SOFA", "DataType": data_type, "Organization": "Universität"})
        for name, given in (variables | {"Data_Delay": delays} | others).items():
            values, its_attributes = given if isinstance(given, tuple) else (given, {})
            axes = [file.createDimension(f"{name}{axis}", size).name for axis, size in enumerate(np.shape(values))]
            variable = file.createVariable(name.replace("_", "."), "f4" if name == "Data_IR" else "f8", axes, zlib=True)
            variable[:] = values
            variable.setncatts(its_attributes)
    return "set.SOFA"


def imported(path):
    return pinna("import", "--db=s.db", path).stdout


def azimuths_deg():
    """In the order of the measurements."""
    return [azimuth for azimuth, in listed("s.db", "takes", "azimuth_deg")[::4]]


def lag_frames(cloud):
    """By how much the first take's second channel follows its first."""
    joined = "sounds JOIN takes ON take = takes.id JOIN clouds ON cloud = clouds.id"
    samples = sql("s.db", f"SELECT bytes FROM {joined} WHERE name = ?", cloud)[0][0]
    first, second = np.frombuffer(samples, "<i2").reshape(-1, 2).T
    return np.argmax(signal.correlate(1.0 * second, 1.0 * first)) - len(first) + 1


def test_the_level_ring_of_a_measured_head():
    assert "elevation of 0 degrees and a distance of 1.4 m: 72 of 710 measurements" in imported(KEMAR)
    assert listed("s.db", "clouds", "azimuth_deg", "distance_m") == [(a, 1.4) for a in range(0, 360, 5)]
    # The left ear is first, and sound takes 0.6 to 0.8 ms round a head.
    assert 9 < lag_frames("az90") < 13 and -13 < lag_frames("az270") < -9


def test_of_several_rings_the_lowest_and_fullest_is_taken_with_its_delays():
    rings = [(30, 2, range(0, 360, 60)), (-10, 1, (0, 90, 180)), (-10, 1.5, (-90, 0, 45, 90)), (0, 3, (0,))]
    path = write_sofa([(a, up, far) for up, far, azimuths in rings for a in azimuths])
    assert "elevation of -10 degrees and a distance of 1.5 m: 4 of 14" in imported(path)
    assert listed("s.db", "clouds", "azimuth_deg", "elevation_deg") == [(a, -10) for a in (0, 45, 90, 270)]
    assert lag_frames("az45") == 12


@pytest.mark.parametrize("elevation_deg, seed", [(0, 0), (30, 1)])
def test_a_ring_that_scatters_is_taken_whole(elevation_deg, seed):
    random = np.random.default_rng(seed)
    ring = np.c_[np.arange(0, 360, 10), random.normal(elevation_deg, 1.5, 36), 2 * random.normal(1, 0.05, 36)]
    assert "36 of 72" in imported(write_sofa(np.r_[ring, ring + (0, 20, 0)]))
    (place,) = set(listed("s.db", "clouds", "elevation_deg", "distance_m"))
    assert place == pytest.approx(np.median(ring[:, 1:], axis=0), abs=0.2)


def test_a_fine_grid_gives_only_one_of_its_rings():
    """Its rings are 2 degrees and 10% apart, and those off the horizon have their own azimuths."""
    grid = [(a + up % 4 / 4, up, far) for up in range(-4, 6, 2) for far in (1, 1.1) for a in range(0, 40, 2)]
    assert "elevation of 0 degrees and a distance of 1.1 m: 20 of 200" in imported(write_sofa(grid))


def test_a_listener_who_turns_left_hears_the_source_move_right():
    views = [(turn, 0, 1) for turn in (90, 100, 120)], SPHERICAL
    listener = {"ListenerView": views, "ListenerUp": [(0, 0, 1)], "ListenerPosition": [(1, 2, 1.5)]}
    imported(write_sofa([(1, 4, 1.5)], {}, 3, **listener))
    assert azimuths_deg() == [0, 350, 330]


@pytest.mark.parametrize("up", [[(0, 0, -1)], ([(0, -90, 1)], SPHERICAL)])
def test_a_listener_who_hangs_upside_down_has_left_and_right_exchanged(up):
    imported(write_sofa(ListenerUp=up))
    assert azimuths_deg() == [0, 350, 340]


@pytest.mark.parametrize("seed", range(3))
def test_any_pose_of_listener_source_and_emitter_gives_the_place_that_the_listener_sees(seed):
    random, turns = np.random.default_rng(seed), np.radians([5, 53, 170, 300])
    listener, source = Rotation.random(4, random), Rotation.random(4, random)
    at, emitter = random.normal(size=(4, 3)), random.normal(size=(4, 3))
    sources = at + listener.apply(2 * np.c_[np.cos(turns), np.sin(turns), 0 * turns]) - source.apply(emitter)
    axes = {f"{name}{axis}": pose.apply(along) for name, pose in (("Listener", listener), ("Source", source))
            for axis, along in (("View", (2, 0, 0)), ("Up", (0, 0, 1)))}
    path = write_sofa(100 * sources, {"Units": "cm"}, ListenerPosition=at, EmitterPosition=emitter.T[None], **axes)
    assert "elevation of 0 degrees and a distance of 2 m" in imported(path)
    assert azimuths_deg() == [5, 53, 170, 300]


def test_units_are_read():
    path = write_sofa([(np.radians(a), 0, 1500) for a in (0, 10, 20)], {"Units": "radian,radian, Millimeter"})
    assert "1.5 m" in imported(path) and azimuths_deg() == [0, 10, 20]


@pytest.mark.parametrize("data_type, shape", [
    ("FIR-E", (3, 2, 64, 1)), ("FIRE", (3, 2, 1, 64)), ("FIR", (3, 2, 200000)),
])
def test_responses_of_one_emitter_and_long_ones(data_type, shape):
    responses = np.zeros((3, 2, max(shape)))
    responses[:, 0, 5] = responses[range(3), 1, [6, 9, 12]] = 1
    imported(write_sofa(data_type=data_type, Data_IR=responses.reshape(shape), Data_Delay=np.zeros((1, 2, 1))))
    assert [lag_frames(cloud) for cloud in ("az0", "az10", "az20")] == [1, 4, 7]


def test_a_file_from_h5py_with_no_dimensions_and_with_strings_of_any_length():
    with h5py.File("http:a#b.sofa", "w") as file:
        file["Data.IR"], file["Data.SamplingRate"] = np.random.default_rng(0).integers(-99, 99, (3, 2, 64)), 48000
        file.create_dataset("SourcePosition", data=RING).attrs.update(SPHERICAL)
    imported("http:a#b.sofa")
    assert azimuths_deg() == [0, 10, 20]


def refusal(path):
    message = pinna("import", "--db=s.db", path, status=1).stderr
    assert message.startswith(f"pinna: {path}: ") and message.count("\n") == 1 and not Path("s.db").exists()
    return message


@pytest.mark.parametrize("flaw, cause", [
    ({"data_type": "TF"}, "DataType is not FIR"),
    ({"Data_IR": np.full((3, 2, 8), np.nan)}, "NaN"),
    ({"Data_IR": np.ma.masked_all((3, 2, 8))}, "missing"),
    ({"Data_IR": np.ones((3, 2, 8, 2)), "data_type": "FIR-E"}, "several emitters"),
    ({"Data_IR": np.ones((3, 65, 8))}, "the limits are"),
    ({"Data_Delay": [(0, 1e9)]}, "Data.Delay has 1e+09 samples"),
    ({"Data_Delay": [(0, 1, 2)]}, "Data.Delay has the wrong size"),
    ({"Data_SamplingRate": [48]}, "48 Hz"),
    ({"sources": RING[:2]}, "it has no ring"),
    ({"sources": np.multiply(RING, (1, 1, 1500))}, "1500 m from the listener"),
    ({"sources": np.multiply(RING, (1, 1, 0))}, "0 m from the listener"),
    ({"attributes": {"Units": "furlong"}}, "the unit 'furlong'"),
    ({"attributes": {"Type": "spherical harmonics"}}, "the Type 'spherical harmonics'"),
    ({"ListenerView": [(0, 0, 1)]}, "ListenerView is zero or points along its Up"),
])
def test_a_flaw_is_named_and_makes_no_store(flaw, cause):
    assert cause in refusal(write_sofa(**flaw))


def test_what_is_no_whole_sofa_file_is_named():
    Path("cut.sofa").write_bytes(KEMAR.read_bytes()[:500000])
    Path("text.sofa").write_text("file,azimuth\n")
    for path, cause in ("gone.sofa", "No such file"), ("cut.sofa", "cut short"), ("text.sofa", "not a SOFA file"):
        assert cause in refusal(path)


def test_damage_anywhere_crashes_nothing():
    """A tenth of these crash HDF5 1.10. It also leaks after a failure, so the sanitizers are left out."""
    whole, random = np.fromfile(write_sofa(), np.uint8), np.random.default_rng(0)
    for trial in range(25):
        damaged = whole.copy()
        damaged[random.integers(len(whole), size=4)] = random.integers(256, size=4)
        damaged.tofile("damaged.sofa")
        done = subprocess.run([BUILD / "pinna", "import", f"--db={trial}.db", "damaged.sofa"], capture_output=True)
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr.startswith(b"pinna: damaged.sofa"))


def test_other_commands_do_not_load_netcdf():
    libraries = subprocess.check_output(["ldd", PINNA], text=True)
    assert "libsndfile" in libraries and "netcdf" not in libraries and "hdf5" not in libraries
