"""Manifests and sound files as people have them, going in and coming out."""

import csv

import numpy as np
import pytest
import soundfile as sf
from program import pinna
from stores import HEADER, RATE, listed, noise, recordings, small_store, sql

CLEAN = [("dir é/0.wav", -12.5, "Tür"), ("dir é/1.wav", -12.5, "Tür"), ("dir é/2.wav", None, "b, c")]


def import_text(folder, text, status=0):
    (folder / "m.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return pinna("import", "--db", folder / "s.db", folder / "m.csv", status=status)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + 'dir é/0.wav,-12.5,Tür\ndir é/1.wav,,Tür\ndir é/2.wav,,"b, c"',
        "\ufeffFile;Azimuth (°);CLOUD\r\ndir é\\0.wav;-12,5°;Tür\r\n;;\r\n\r\n"
        "dir é\\1.wav;−12,50 deg;Tür\r\ndir é\\2.wav;;b, c\r\n",
        "Sweep, in March\n\n\tcloud\tnote\tFile name\tazimuth\n\tTür\t5\" horn\tdir é/0.wav\t-12.5\n"
        "# a remark\n\tTür\t\t dir é/1.wav \t-1.25e1\n\tb, c\t\tdir é/2.wav\n",
        'sep=,\r"file","azimuth_deg","cloud"\r"dir é/0.wav","-12,5","Tür",\r'
        'cloud,file,azimuth\rTür,dir é/1.wav,-12.5\r"b, c",dir é/2.wav,\r',
    ],
)
def test_every_way_of_saving_gives_the_same_takes(tmp_path, text):
    recordings(tmp_path / "dir é", 3)
    import_text(tmp_path, text)
    assert listed(tmp_path / "s.db", "takes", "origin", "azimuth_deg", "cloud") == CLEAN


def test_without_a_cloud_column_equal_azimuths_form_a_cloud(tmp_path):
    recordings(tmp_path, 3)
    done = import_text(tmp_path, "file,azimuth_deg,clowd\n0.wav,10,a\n1.wav,-5,b\n2.wav,10.0,c\n")
    assert "does not read: clowd" in done.stderr and "line 3: no other row is in cloud 'az-5'" in done.stderr
    assert listed(tmp_path / "s.db", "clouds", "cloud", "takes") == [("az-5", 1), ("az10", 2)]


@pytest.fixture(scope="module")
def spoilt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spoilt")
    small_store(folder)
    recordings(folder, 2, first_seed=8)
    (folder / "empty.wav").touch()
    (folder / "text.wav").write_text("not sound\n" * 20)
    (folder / "cut.wav").write_bytes((folder / "0.wav").read_bytes()[:-300])
    sf.write(folder / "nan.wav", np.append(noise(0), np.nan), RATE, "FLOAT")
    sf.write(folder / "short.wav", noise(0, 0.1), RATE)
    sf.write(folder / "long.flac", np.zeros(61 * RATE), RATE)
    sf.write(folder / "wide.wav", np.zeros((RATE, 65)), RATE)
    return folder


@pytest.mark.parametrize(
    "row, cause",
    [
        ("gone.wav,1,b", "gone.wav: No such file"),
        ("empty.wav,1,b", "empty.wav is empty"),
        ("text.wav,1,b", "text.wav is not a sound file"),
        ("cut.wav,1,b", "cut.wav is truncated"),
        ("nan.wav,1,b", "nan.wav has a sample that is NaN"),
        ("short.wav,1,b", "short.wav: too short"),
        ("long.flac,1,b", "long.flac is longer than the limit of 60 s"),
        ("wide.wav,1,b", "wide.wav has 65 channels"),
        ("9.wav,north,b", "the azimuth is 'north'"),
        ("9.wav,nan,b", "the azimuth is 'nan'"),
        ("9.wav,1250,b", "the azimuth is '1250'"),
        ("9.wav,12,5,", "if 12,5 is one azimuth"),
        ("9.wav,12", "the header has 3 cells, but this row has 2"),
        ("9.wav,12,b,c", "the header has 3 cells, but this row has 4"),
        ("9.wav,,", "neither an azimuth nor a cloud"),
        (",1,b", "no file is named"),
        ("9.wav,1," + "b" * 201, "longer than 200 bytes"),
        ("9.wav,1,T\udcfcr", "not UTF-8"),
        ("9.wav,31,a", "cloud 'a' has two azimuths: 31 here, and 30 on line 2"),
        ("9.wav,,A", "cloud 'A' differs only in case from 'a'"),
        ("8.wav,1,b", "the same sound as 8.wav on line 2"),
        ("0.wav,7,c0", "is take 1 already, in cloud 'c0' with azimuth 0"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_bad_row_is_named_and_nothing_is_stored(spoilt, row, cause):
    before = (spoilt / "s.db").read_bytes()
    message = import_text(spoilt, f"{HEADER}8.wav,30,a\n\n{row}\n".encode(errors="surrogateescape"), status=1).stderr
    assert "m.csv, line 4: " in message and cause in message
    assert (spoilt / "s.db").read_bytes() == before


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "is empty"),
        (HEADER, "lists no takes"),
        ("0.wav,1,a\n", "no header"),
        ("file,azimuth,Azimuth_deg\n", "columns 2 and 3"),
        (HEADER.encode("utf-16"), "save the table as CSV UTF-8"),
        (HEADER + "gone.wav,1,a\n", "No such file"),
    ],
    ids=range(6),
)
def test_a_bad_manifest_makes_no_store(tmp_path, text, cause):
    assert cause in import_text(tmp_path, text, status=1).stderr
    assert not (tmp_path / "s.db").exists()


def test_a_manifest_may_be_imported_again_and_may_grow(tmp_path):
    recordings(tmp_path, 3)
    import_text(tmp_path, HEADER + "0.wav,,a\n1.wav,5,b\n")
    assert "Added 0 takes; the store had 2" in import_text(tmp_path, HEADER + "0.wav,,a\n1.wav,5,b\n").stdout
    assert "Added 1 take to sweep 1" in import_text(tmp_path, HEADER + "2.wav,5,b\n0.wav,9,a\n").stdout
    assert listed(tmp_path / "s.db", "clouds", "sweep", "cloud", "azimuth_deg", "takes") == [
        (1, "b", 5, 2),
        (1, "a", 9, 1),
    ]


def test_every_format_is_exported_as_it_was_recorded(tmp_path):
    kinds = [("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")]
    kinds += [("WAVEX", "PCM_24"), ("RF64", "PCM_16"), ("FLAC", "PCM_24"), ("AIFF", "PCM_16"), ("OGG", "VORBIS")]
    for i, (kind, subtype) in enumerate(kinds):
        sf.write(tmp_path / str(i), np.c_[0 * noise(i, 2), noise(i, 2)], 44100, subtype, format=kind)
    import_text(tmp_path, "file,azimuth\n" + "".join(f"{i},{i}\n" for i in range(len(kinds))))
    pinna("export", "--db", tmp_path / "s.db", tmp_path / "out")
    for i in range(len(kinds)):
        sound, rate = sf.read(tmp_path / f"out/take-{i + 1:06}.wav", dtype="float32")
        assert rate == 44100 and np.array_equal(sound, sf.read(tmp_path / str(i), dtype="float32")[0][:, 1]), kinds[i]


def test_names_that_look_alike_are_one_cloud(tmp_path):
    recordings(tmp_path, 4)
    names = "T\u00fcr m²", "Tu\u0308r m²", "T\u00fcr\u00a0m²", "T\u00fcr\u202fm²\u200b"
    import_text(tmp_path, "file,cloud\n" + "".join(f"{i}.wav,{name}\n" for i, name in enumerate(names)))
    assert listed(tmp_path / "s.db", "clouds", "cloud", "takes") == [(names[0], 4)]
    pinna("drop", "--db", tmp_path / "s.db", "cloud", names[1])
    assert listed(tmp_path / "s.db", "clouds") == []


def test_rows_at_other_distances_or_elevations_form_other_clouds(tmp_path):
    recordings(tmp_path, 5)
    rows = "0.wav;10;150;\n1.wav;10;1,5 m;0\n2.wav;10;200;0\n3.wav;10;200;30°\n4.wav;10;;\n"
    import_text(tmp_path, "file;azimuth;Distance (cm);elevation\n" + rows)
    columns = "cloud", "distance_m", "elevation_deg", "takes"
    clouds = [("az10_1.5m", 1.5, None, 2), ("az10_2m", 2, None, 1), ("az10_el30_2m", 2, 30, 1), ("az10", None, None, 1)]
    assert listed(tmp_path / "s.db", "clouds", *columns) == clouds
    pinna("export", "--db", tmp_path / "s.db", tmp_path / "out")
    pinna("import", "--db", tmp_path / "copy.db", tmp_path / "out/takes.csv")
    assert listed(tmp_path / "copy.db", "clouds", *columns) == clouds
    done = import_text(tmp_path, "file,azimuth,distance_m\n0.wav,10,3\n", status=1)
    assert "is take 1 already, in cloud 'az10_1.5m' with distance 1.5" in done.stderr


@pytest.mark.parametrize("column, labels", [("distance_m", "distances"), ("elevation_deg", "elevations")])
def test_one_cloud_has_one_place_also_when_sweeps_are_combined(tmp_path, column, labels):
    recordings(tmp_path, 3)
    header = f"file,azimuth,cloud,{column}\n"
    done = import_text(tmp_path, header + "0.wav,5,a,\n1.wav,,a,1\n2.wav,,a,2\n", status=1)
    assert f"line 4: cloud 'a' has two {labels}: 2 here, and 1 on line 3" in done.stderr
    for row in "0.wav,5,a,1\n", "1.wav,5,a,2\n", "2.wav,5,a,2\n":
        import_text(tmp_path, header + row)
    assert "3 takes in 2 clouds" in pinna("use", "--db", tmp_path / "s.db", "sweeps", 1, 2, 3).stdout


def write_wired(folder, wirings):
    """A file for each wiring, in which equal letters are equal channels and a dash is silence."""
    sounds = [np.c_[tuple(noise([i, ord(c)]) * (c != "-") + 0 for c in row)] for i, row in enumerate(wirings)]
    for i, sound in enumerate(sounds):
        sf.write(folder / f"{i}.wav", sound, RATE, "FLOAT")
    (folder / "m.csv").write_text("file,azimuth\n" + "".join(f"{i}.wav,{i}\n" for i in range(len(sounds))))
    return [sound.astype("<f4") for sound in sounds]


@pytest.mark.parametrize(
    "wirings, options, kept, said",
    [
        (["aa"] * 3, [], [0], "Kept channel 0 of 2, counted from 0. The same as another: 1."),
        (["-abc-a"] * 3, [], [1, 2, 3], "Kept channels 1-3 of 6, counted from 0. Silent: 0,4. The same as another: 5."),
        (["a-a-"] * 7 + ["a-b-", "aba-", "a---"], [], [0, 1, 2], "Kept channels 0-2 of 4, counted from 0. Silent: 3."),
        (["abcd"] * 3, ["--channel=3,0-1"], [0, 1, 3], "Kept channels 0-1,3 of 4"),
    ],
    ids=["twins", "six", "late", "chosen"],
)
def test_every_take_keeps_the_channels_that_are_live_and_distinct_in_any(tmp_path, wirings, options, kept, said):
    sounds, db = write_wired(tmp_path, wirings), tmp_path / "s.db"
    assert said in pinna("import", "--db", db, *options, tmp_path / "m.csv").stdout
    assert sql(db, "SELECT * FROM sounds") == [(i + 1, sound[:, kept].tobytes()) for i, sound in enumerate(sounds)]
    assert "Added 0 takes" in pinna("import", "--db", db, *options, tmp_path / "m.csv").stdout
    pinna("export", "--db", db, tmp_path / "out")
    pinna("import", "--db", tmp_path / "copy.db", tmp_path / "out/takes.csv")
    assert sql(tmp_path / "copy.db", "SELECT * FROM sounds") == sql(db, "SELECT * FROM sounds")
    layout = listed(tmp_path / "copy.db", "takes", "channels", "channels_offered")
    assert layout == listed(db, "takes", "channels", "channels_offered") or len(kept) == 1


def test_files_of_different_devices_give_one_channel_each_and_their_sweeps_stay_apart(tmp_path):
    sounds, db = write_wired(tmp_path, ["ab"] * 7 + ["a", "-b-"]), tmp_path / "s.db"
    assert "because 7.wav on line 9 has another number" in pinna("import", "--db", db, tmp_path / "m.csv").stdout
    first_live = [(sound[:, int(i == 8)].tobytes(),) for i, sound in enumerate(sounds)]
    assert sql(db, "SELECT bytes FROM sounds") == first_live
    import_text(tmp_path, "file,azimuth\n0.wav,0\n")
    assert "sweeps 1 and 2 cannot be combined" in pinna("use", "--db", db, "sweeps", 1, 2, status=1).stderr


@pytest.mark.parametrize("kind", ["wav", "flac"])
def test_takes_are_cut_from_a_long_file_in_any_order(tmp_path, kind):
    sf.write(tmp_path / f"long.{kind}", np.c_[noise(0, 70), noise(1, 70)], RATE, "PCM_16")
    whole = sf.read(tmp_path / f"long.{kind}", dtype="int16")[0]
    spans = [(None, 1), (0.5, 1.5), (0.75, 1), (1.5, 2), (65, 66.25), (3, 4), (69, None), (69.5, 70.01)]
    rows = "".join(f"long.{kind},{i},{start or ''},{end or ''}\n" for i, (start, end) in enumerate(spans))
    import_text(tmp_path, "file,azimuth,Start (s),end_s\n" + rows)
    spans.sort(key=lambda span: span[0] or 0)
    cut = [(whole[int((start or 0) * RATE) : int((end or 70) * RATE)].tobytes(),) for start, end in spans]
    assert sql(tmp_path / "s.db", "SELECT bytes FROM sounds") == cut
    assert listed(tmp_path / "s.db", "takes", "kind", "start_s") == [("slice", start or 0) for start, _ in spans]
    pinna("export", "--db", tmp_path / "s.db", tmp_path / "out")
    pinna("import", "--db", tmp_path / "copy.db", tmp_path / "out/takes.csv")
    assert sql(tmp_path / "copy.db", "SELECT bytes FROM sounds JOIN takes ON id = take WHERE kind = 'slice'") == cut
    for span, cause in [
        ("71,72", "ends before start_s, which is 71"),
        ("69,71", "ends at 70.000 s, before end_s"),
        ("5,4", "the end, 4 s, is not after the start, 5 s"),
        ("1,62", "is longer than the limit of 60 s"),
        ("1,1.1", "too short"),
        ("1:30,", "the start is '1:30'"),
    ]:
        assert cause in import_text(tmp_path, f"file,azimuth,start_s,end_s\nlong.{kind},9,{span}\n", status=1).stderr


def test_a_channel_can_be_chosen(tmp_path):
    sf.write(tmp_path / "0.wav", np.c_[noise(0), noise(1)], RATE, "FLOAT")
    manifest = "file,azimuth\n0.wav,1\n"
    done = pinna("import", "--db=s.db", "--channel=2", "-", input=manifest, cwd=tmp_path, status=1)
    assert "0.wav: it has no channel 2" in done.stderr
    pinna("import", "--db=s.db", "--channel=1", "-", input=manifest, cwd=tmp_path)
    assert sql(tmp_path / "s.db", "SELECT bytes FROM sounds") == [(noise(1).astype("<f4").tobytes(),)]


@pytest.mark.parametrize("kind", ["FLAC", "RF64", "CAF"])
def test_what_cannot_come_through_a_pipe_is_refused(tmp_path, kind):
    sf.write(tmp_path / "sound", noise(0), RATE, "PCM_24", format=kind)
    (tmp_path / "m.csv").write_text("file,azimuth\n/dev/stdin,1\n")
    sound = (tmp_path / "sound").read_bytes()
    done = pinna("import", "--db=s.db", "m.csv", input=sound, text=False, cwd=tmp_path, status=1)
    assert b"from a pipe" in done.stderr


def test_an_export_is_safe_in_a_spreadsheet_and_keeps_sweeps_apart(tmp_path):
    db, names = small_store(tmp_path), ["=1+1", "@a", '-x,"y"', "+", "''q"]
    recordings(tmp_path, 5, first_seed=10)
    with open(tmp_path / "odd.csv", "w") as file:
        csv.writer(file).writerows([("file", "cloud")] + [(f"{10 + i}.wav", name) for i, name in enumerate(names)])
    pinna("import", "--db", db, tmp_path / "odd.csv")
    pinna("export", "--db", db, tmp_path / "out")
    with open(tmp_path / "out/takes.csv") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    pinna("import", "--db", tmp_path / "copy.db", tmp_path / "out/takes.csv")
    everything = """SELECT sweep, name, azimuth_deg, bytes FROM takes
        JOIN clouds ON cloud = clouds.id JOIN sounds ON take = takes.id"""
    assert sql(tmp_path / "copy.db", everything) == sql(db, everything)
    assert "Added 0 takes" in pinna("import", "--db", db, tmp_path / "out/takes.csv").stdout
    assert "exists already" in pinna("export", "--db", db, tmp_path / "out", status=1).stderr
