"""Every command reads all of a sound, and suppress keeps what a file holds besides. ffmpeg and mutagen judge."""

import hashlib
import struct
import subprocess
from pathlib import Path

import mutagen
import numpy as np
import pytest
import soundfile as sf
from program import json_lines, pinna

RATE = 8000
SOUND = np.random.default_rng(0).normal(0, 0.1, 2 * RATE) * np.repeat([1, 0.001, 0.001, 0.001], RATE // 2)
SAMPLES = (SOUND * 32768).astype("<i2").tobytes()


@pytest.fixture(autouse=True)
def plain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sf.write("plain.wav", SOUND, RATE)


def ffmpeg(arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *arguments.split()])


def encoded(options):
    ffmpeg(f"-i plain.wav {options}")
    return Path(options.split()[-1]).read_bytes()


def suppress(*arguments, **options):
    return pinna("suppress", "--stationary-only", *arguments, **options).stderr


def as_read(content, piped):
    """The samples that pinna read: its output plus what it removed."""
    Path("in").write_bytes(content)
    suppress("--residual=rest.wav", "-" if piped else "in", "out.wav", input=content, text=False)
    return sf.read("out.wav")[0] + sf.read("rest.wav")[0]


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def wav(stated=len(SAMPLES), before=b"", after=b""):
    head = b"WAVE" + chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, RATE, 2 * RATE, 2, 16)) + before + b"data"
    whole = len(head) + 4 + stated + (len(after) if stated == len(SAMPLES) else 0)
    return b"RIFF" + struct.pack("<I", whole) + head + struct.pack("<I", stated) + SAMPLES + after


NOTES = chunk(b"iXML", b"<BWFXML><TAKE>03</TAKE></BWFXML>x")
TIMECODE = chunk(b"bext", (b"scene 1".ljust(338, b"\0") + struct.pack("<Q", RATE * 36000)).ljust(602, b"\0"))


@pytest.mark.parametrize("stated, after, piped", [
    *[(stated, b"", piped) for stated in (0, 2000, len(SAMPLES) - 8, len(SAMPLES) + 44) for piped in (False, True)],
    *[(len(SAMPLES), after, piped) for after in (NOTES, b"TAG" + b"x" * 125) for piped in (False, True)],
    *[(stated, NOTES + TIMECODE, False) for stated in (0, len(SAMPLES) - 8, 0x7ffff000)],
], ids=lambda value: len(value) if isinstance(value, bytes) else value)
def test_a_wav_is_read_to_its_true_end_and_no_further(stated, after, piped):
    read = as_read(wav(stated, after=after), piped)
    assert len(read) == len(SOUND) and abs(read - SOUND).max() < 2e-4


@pytest.mark.parametrize("kind, subtype", [
    ("AIFF", "PCM_24"), ("AU", "ULAW"), ("RF64", "FLOAT"), ("W64", "PCM_16"), ("CAF", "PCM_16"),
])
def test_other_kinds_whose_header_was_last_updated_early(kind, subtype):
    sf.write("early", SOUND[:4000], RATE, subtype, format=kind)
    sf.write("late", SOUND, RATE, subtype, format=kind)
    early = Path("early").read_bytes()
    read = as_read(early + Path("late").read_bytes()[len(early):], piped=False)
    assert len(read) == len(SOUND) and abs(read - SOUND).max() < 0.01


@pytest.mark.parametrize("name, piped", [("a.mp3", False), ("a.mp3", True), ("a.ogg", False), ("a.opus", False)])
def test_joined_files_are_read_through(name, piped):
    first, second = encoded(name), encoded(f"-t 1 {name}")
    read = as_read(first + second + first, piped)
    assert 5 * RATE <= len(read) < 5.6 * RATE  # MP3's later parts keep the encoder's padding
    assert np.std(read[-2 * RATE:]) > 0.03


def test_an_mp3_that_does_not_state_its_length():
    assert len(as_read(ffmpeg("-i plain.wav -q:a 2 -f mp3 -"), piped=False)) >= len(SOUND)


def test_locate_reads_to_the_end_too(arc):
    Path("stale.wav").write_bytes(wav(100))
    assert json_lines("locate", "--db", arc, "stale.wav")[0]["status"] != "error"


def saved_as(kind):
    sf.write("written", SOUND, RATE, "PCM_16", format=kind)
    return Path("written").read_bytes()


@pytest.mark.parametrize("kind, after", [
    ("WAV", chunk(b"JUNK", b"")), ("WAV", chunk(b"axml", bytes(1 << 24))), ("AIFF", b"(c) \0\0\0\4Anne"),
], ids=["empty", "long", "copyright"])
def test_an_odd_chunk_after_the_samples_is_no_sound(kind, after):
    assert len(as_read(saved_as(kind) + after, piped=False)) == len(SOUND)


def test_the_markers_after_a_w64s_samples_are_no_sound_and_stay():
    markers = bytes.fromhex("5662f7ab2d39d21186c700c04f8edb8a") + struct.pack("<Q", 32) + b"take two"
    content = encoded("-af atrim=end_sample=8001 -c:a pcm_s24le a.w64") + markers
    content = content[:16] + struct.pack("<Q", len(content)) + content[24:]
    assert len(as_read(content, piped=False)) == sf.info("a.w64").frames
    suppress("in", "in")
    assert Path("in").read_bytes().endswith(markers) and Path("in").stat().st_size == len(content)


@pytest.mark.parametrize("kind, tag", [("WAV", b"TAG" + b"x" * 125), ("CAF", b""), ("RF64", b"")], ids=range(3))
def test_a_second_file_is_found_also_behind_a_tag(kind, tag):
    Path("in").write_bytes(2 * (saved_as(kind) + tag))
    assert "several files joined" in suppress("in", "out.wav", status=1)


def test_what_cannot_be_read_whole_is_refused_with_its_cause():
    sf.write("adpcm.wav", SOUND, RATE, "IMA_ADPCM")
    ogg = encoded("a.ogg")
    for content, words in [(2 * wav(), "several files joined"), (2 * encoded("a.flac"), "several files joined"),
                           (ogg + encoded("-ar 16000 b.ogg"), "from 8000 Hz and 1 channel to 16000 Hz"),
                           (encoded("a.mp3") + encoded("-ac 2 b.mp3"), "1 channel to 8000 Hz and 2"),
                           (Path("adpcm.wav").read_bytes() + SAMPLES, "ffmpeg -ignore_length 1 -i"),
                           (wav()[:-1000], "truncated")]:
        Path("in").write_bytes(content)
        assert words in suppress("in", "out.wav", status=1) and not Path("out.wav").exists()
    assert b"from a pipe" in suppress("-", "out.wav", input=2 * ogg, text=False, status=1)


def follow_advice(name):
    """The sound that comes of the command which the refusal offers."""
    command = suppress("--", name, "out.wav", status=1).split("To convert it: ")[1]
    subprocess.run(command, shell=True, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    suppress("--", f"{name}.wav", "out.wav")
    return sf.read(f"{name}.wav")[0]


def test_an_unreadable_format_gets_a_command_that_works():
    name = "-it's $(here): a.m4a"
    Path(name).write_bytes(encoded("a.m4a"))
    assert len(follow_advice(name)) >= len(SOUND)


@pytest.mark.parametrize("start", [b"\0\0\0\0", b"\xff\xff\x14\0", b"I\0\0\0"], ids=["plain", "as MP3", "as ID3"])
def test_samples_without_a_header_get_a_command_that_works(start):
    bare = start + SAMPLES[4:]
    Path("a.RAW").write_bytes(bare)
    assert np.array_equal(follow_advice("a.RAW") * 32768, np.frombuffer(bare, "<i2"))
    Path("a.bin").write_bytes(bare)
    for name in "a.bin", "-":
        assert b"before -i, as in -f s16le" in suppress(name, "out.wav", input=bare, text=False, status=1)


def tones(channels):
    """Each channel has its own pitch."""
    hertz = 500 + 200 * np.arange(channels)
    sf.write("tones.wav", 0.1 * np.sin(2 * np.pi * np.outer(np.arange(RATE) / RATE, hertz)), RATE)
    return list(hertz)


def pitches_hz(name):
    sound, rate = sf.read(name)
    return list(abs(np.fft.rfft(sound, rate, axis=0)).argmax(axis=0))


@pytest.mark.parametrize("name, codec", [("a.opus", "libopus"), ("a.ogg", "libvorbis")])
@pytest.mark.parametrize("channels", [3, 4, 6, 9])
def test_ogg_keeps_the_order_of_the_channels_or_is_refused(name, codec, channels):
    hertz, surround = tones(channels), channels in (3, 6)
    assert ("surround" in suppress("--depth=0", "tones.wav", name, status=int(surround))) == surround
    if surround:
        assert not Path(name).exists()
        ffmpeg(f"-i tones.wav -c:a {codec} {'-af channelmap=channel_layout=3.0' * (channels == 3)} {name}")
        assert b"surround" in suppress("-", "out.wav", input=Path(name).read_bytes(), text=False, status=1)
        follow_advice(name)
        assert pitches_hz(f"{name}.wav")[:3] == hertz[:3]
    else:
        ffmpeg(f"-i {name} theirs.wav")
        suppress("--depth=0", name, "ours.wav")
        assert pitches_hz("theirs.wav") == pitches_hz("ours.wav") == hertz


def test_opus_that_declares_no_surround_order_is_read():
    hertz = tones(6)
    ffmpeg("-i tones.wav -mapping_family 255 a.opus")
    suppress("--depth=0", "a.opus", "out.wav")
    assert pitches_hz("out.wav") == hertz


@pytest.mark.parametrize("stated", [len(SAMPLES), 2000])
def test_a_wav_keeps_every_chunk_and_gets_true_lengths(stated):
    before, after = TIMECODE + chunk(b"id3 ", bytes(150000)), NOTES
    Path("in.bwf").write_bytes(wav(stated, before, after))
    suppress("in.bwf", "in.bwf")
    right, written = wav(before=before, after=after), Path("in.bwf").read_bytes()
    head = len(right) - len(SAMPLES) - len(after)
    assert len(written) == len(right) and written[:head] == right[:head] and written.endswith(after)


def tagged(name):
    """A file with common and uncommon tags, and a picture."""
    encoded(f"-metadata title=Grüße -metadata artist=Ann -metadata mood=calm {name}")
    file, picture = mutagen.File(name), mutagen.flac.Picture()
    picture.data = bytes(range(256)) * 300
    if name.endswith(".flac"):
        file.add_picture(picture)
    elif name.endswith(".mp3"):
        file.tags.add(mutagen.id3.APIC(mime="image/png", data=picture.data))
    else:
        file["metadata_block_picture"] = "A" * 90000
    file.save(**{"v1": 2} if name.endswith(".mp3") else {})


def tags(name):
    file = mutagen.File(name)
    return type(file), dict(file.tags), [picture.data for picture in getattr(file, "pictures", [])]


def test_flac_keeps_its_length_and_tags():
    tagged("a.flac")
    before = tags("a.flac")
    assert "could not keep" not in suppress("a.flac", "a.flac")
    assert tags("a.flac") == before and len(ffmpeg("-xerror -i a.flac -f s16le -")) == len(SAMPLES)


@pytest.mark.parametrize("source, target", [
    ("a.flac", "b.mp3"), ("a.mp3", "b.opus"), ("a.opus", "b.wav"), ("a.ogg", "b.flac"), ("a.mp3", "b.mp3"),
])
def test_other_outputs_get_the_common_tags_and_the_rest_is_named(source, target):
    tagged(source)
    message = suppress(source, target).lower()
    assert ("mood" if source == "a.flac" else "rare tag") in message and "picture" in message and "title" not in message
    shown = subprocess.run(["ffprobe", target], capture_output=True, text=True, errors="replace").stderr
    assert "Ann" in shown and "Grüße" in shown


def test_what_another_format_cannot_keep_of_a_wav_is_named():
    info = chunk(b"LIST", b"INFO" + chunk(b"INAM", b"Caf\xe9\0") + chunk(b"IENG", b"Bo\0"))
    Path("in.wav").write_bytes(wav(before=TIMECODE + info, after=NOTES))
    message = suppress("in.wav", "out.flac")
    assert all(word in message for word in ("timecode", "iXML", "IENG"))
    assert mutagen.File("out.flac")["title"] == ["Café"]
    assert "the title" in suppress("in.wav", "out.au") and b"timecode" in suppress("in.wav", "-", text=False)


@pytest.mark.parametrize("options", [
    "a.mp3", "a.ogg", "-i plain.wav -map 0 -map 1 a.opus", "-c:a mp3 a.wav", "-c:a adpcm_ima_wav a.wav", "-f voc a.wav",
])
def test_in_place_is_refused_where_something_would_be_lost(options):
    content, name = encoded(options), options.split()[-1]
    Path("link").symlink_to(name)
    with open(name) as same:
        for source, stdin in (name, None), ("link", None), ("-", same):
            assert "write to another file" in suppress(source, name, stdin=stdin, status=1)
    assert Path(name).read_bytes() == content


def test_a_flac_file_loses_only_its_seek_table_however_often_it_is_rewritten():
    content, table = encoded("a.flac"), b"\3\0\0\x12" + struct.pack(">QQH", 4096, 999, 4096)
    Path("a.flac").write_bytes(content[:42] + table + content[42:])
    for _ in range(2):
        suppress("a.flac", "a.flac")
        samples, file = ffmpeg("-xerror -i a.flac -f s16le -"), mutagen.File("a.flac")
        assert file.seektable is None and file.info.md5_signature == int(hashlib.md5(samples).hexdigest(), 16)


@pytest.mark.parametrize("head", [
    b"ID3\4\0\0\0\0\1\0" + bytes(1 << 7), b"ID3\4\0\0\0\x08\0\0" + bytes(1 << 17),
], ids=["short", "as long as a picture"])
def test_id3_tags_round_a_flac_file_stay(head):
    tail = b"TAGsong".ljust(128)
    Path("in.flac").write_bytes(head + encoded("a.flac") + tail)
    suppress("in.flac", "in.flac")
    written = Path("in.flac").read_bytes()
    assert written.startswith(head + b"fLaC") and written.endswith(tail) and len(sf.read("in.flac")[0]) == len(SOUND)


def test_opus_in_a_file_named_ogg_stays_opus():
    encoded("-c:a libopus a.ogg")
    suppress("a.ogg", "b.ogg")
    assert sf.info("b.ogg").subtype == "OPUS"


def test_floats_are_not_clipped():
    sf.write("loud.wav", 20 * np.sin(np.arange(RATE)) * np.hanning(RATE), RATE, "FLOAT")
    assert "passes full scale" in suppress("loud.wav", "out.flac", status=1)
    suppress("loud.wav", "out.wav")
    assert abs(sf.read("out.wav")[0]).max() > 2


@pytest.mark.parametrize("rate, name, written_rate", [
    (44100, "o.opus", 48000), (44100, "o.mp3", 44100), (96000, "o.mp3", 48000),
])
def test_mp3_and_opus_hold_the_sound(rate, name, written_rate):
    def chord(rate):
        time_s = np.arange(rate // 2) / rate
        return 0.3 * np.sin(2 * np.pi * np.outer(time_s, [440, 700])) * np.sin(2 * np.pi * time_s).reshape(-1, 1) ** 8

    sf.write("in.wav", chord(rate), rate)
    assert ("the rate" in suppress("in.wav", name)) == (rate != written_rate)
    output, expected = np.frombuffer(ffmpeg(f"-i {name} -f f32le -"), "<f4").reshape(-1, 2), chord(written_rate)
    assert output.shape == expected.shape and np.sum((output - expected) ** 2) < 0.01 * np.sum(expected**2)
