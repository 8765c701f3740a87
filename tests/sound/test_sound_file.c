#include "core/memory.h"
#include "core/random.h"
#include "sound/sound_file.h"
#include "sound/sound_writer.h"
#include "tests/scratch.h"

#include <fcntl.h>
#include <sndfile.h>
#include <sys/stat.h>

enum { FRAMES = 12000, RATE_HZ = 8000 };
static float samples[2 * FRAMES];
static struct error err;

static struct sound noise_of_bits(int bits)
{
    struct random random = {1};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        samples[i] = (float)ldexp(floor(ldexp(random_uniform(&random, -1, 1), bits - 1)), 1 - bits);
    samples[0] = -1;
    samples[1] = (float)(1 - ldexp(1, 1 - bits));
    return (struct sound){samples, FRAMES, RATE_HZ, 1};
}

static void write_samples(const char *path, int channels, int encoding)
{
    struct sound_writer *writer =
        sound_writer_create(path, (struct sound_format){RATE_HZ, channels, encoding, NULL}, REPLACE_SOUND, &err);
    assert_ok(writer && sound_writer_write(writer, samples, FRAMES, &err) && sound_writer_finish(writer, &err), &err);
    sound_writer_destroy(writer);
}

static void assert_reads_as(const char *path, size_t first, size_t step)
{
    struct sound sound;
    assert_ok(sound_file_read(path, 10, &sound, &err), &err);
    assert_int_equal(sound.frames, FRAMES);
    assert_int_equal(sound.rate_hz, RATE_HZ);
    for (size_t i = 0; i < FRAMES; i++)
        assert_near(sound.samples[i], samples[first + i * step], 0);
    free(sound.samples);
}

static void assert_unreadable(const char *path, const char *words)
{
    struct sound sound;
    assert_refused(sound_file_read(path, 10, &sound, &err), &err, words);
}

static void every_kind_comes_back_exactly_and_is_refused_when_cut(void **state)
{
    const char *const paths[] = {"a.wav", "a.FLAC", "a.aiff", "a.au", "a.rf64", "a.w64", "a.caf"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        for (int bits = 16; bits <= (i == 1 ? 24 : 32); bits += 8) {
            assert_int_equal(sound_exact_bits(noise_of_bits(bits)), bits);
            assert_ok(sound_file_write(paths[i], noise_of_bits(bits), REPLACE_SOUND, &err), &err);
            assert_reads_as(paths[i], 0, 1);
            struct stat status;
            assert_true(stat(paths[i], &status) == 0 && truncate(paths[i], status.st_size - 1000) == 0);
            assert_unreadable(paths[i], "truncated");
        }
}

static void a_killed_recorder_leaves_a_readable_file(void **state)
{
    assert_ok(sound_file_write("killed.wav", noise_of_bits(16), REPLACE_SOUND, &err), &err);
    const int file = open("killed.wav", O_WRONLY);
    assert_int_equal(pwrite(file, "\x24\0\0\x80", 4, 4) + pwrite(file, "\0\0\0\x80", 4, 40), 8);
    close(file);
    assert_reads_as("killed.wav", 0, 1);
}

static void any_stale_length_gives_the_whole_sound_from_any_place(void **state)
{
    struct random random = {2};
    assert_ok(sound_file_write("stale.wav", noise_of_bits(16), REPLACE_SOUND, &err), &err);
    const int file = open("stale.wav", O_WRONLY);
    for (int trial = 0; trial < 300; trial++) {
        const uint32_t stated = 2 * (uint32_t)random_uniform(&random, 0, FRAMES);
        assert_int_equal(pwrite(file, &(uint32_t){stated + 36}, 4, 4) + pwrite(file, &stated, 4, 40), 8);
        struct sound_reader *reader = sound_reader_open("stale.wav", &err);
        const size_t skipped = (size_t)random_uniform(&random, 0, FRAMES);
        float rest[FRAMES];
        size_t got = 0;
        assert_ok(reader && sound_reader_skip(reader, skipped, &err) &&
                      sound_reader_read(reader, rest, FRAMES, &got, &err),
                  &err);
        assert_int_equal(got, FRAMES - skipped);
        assert_memory_equal(rest, samples + skipped, got * sizeof *rest);
        sound_reader_close(reader);
    }
    close(file);
}

static void sound_passes_through_a_pipe(void **state)
{
    for (int bits = 16; bits <= 32; bits += 8) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        char path[32];
        snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
        assert_ok(sound_file_write(path, noise_of_bits(bits), REPLACE_SOUND, &err), &err); /* fits the pipe's 64 kB */
        assert_true(dup2(ends[0], STDIN_FILENO) == 0 && close(ends[0]) == 0 && close(ends[1]) == 0);
        assert_reads_as("-", 0, 1);
    }
}

static void a_cut_is_found_behind_long_tags(void **state)
{
    char tag[1500] = "";
    memset(tag, 'a', sizeof tag - 1);
    SNDFILE *file = sf_open("tagged.wav", SFM_WRITE, &(SF_INFO){0, RATE_HZ, 1, SF_FORMAT_WAV | SF_FORMAT_FLOAT, 0, 0});
    assert_int_equal(sf_set_string(file, SF_STR_TITLE, tag) + sf_set_string(file, SF_STR_COMMENT, tag), 0);
    assert_int_equal(sf_writef_float(file, noise_of_bits(16).samples, FRAMES), FRAMES);
    sf_close(file);
    assert_reads_as("tagged.wav", 0, 1);
    assert_int_equal(truncate("tagged.wav", 30000), 0);
    assert_unreadable("tagged.wav", "truncated");
}

static void the_first_live_channel_is_the_default(void **state)
{
    noise_of_bits(16);
    for (size_t i = 0; i < FRAMES; i++)
        samples[2 * i] /= 8; /* a shaded ear, not a dead one */
    write_samples("stereo.wav", 2, SF_FORMAT_FLOAT);
    assert_reads_as("stereo.wav", 0, 2);
    for (size_t i = 0; i < FRAMES; i++) {
        samples[2 * i] = 0.2F + samples[2 * i] / 1000;   /* an open input with an offset */
        samples[2 * i + 1] /= i < FRAMES / 2 ? 4000 : 1; /* a sound that starts late */
    }
    write_samples("stereo.wav", 2, SF_FORMAT_FLOAT);
    assert_reads_as("stereo.wav", 1, 2);
}

static void refusals_name_the_file_and_the_cause(void **state)
{
    assert_unreadable("missing.wav", "missing.wav: No such file");
    assert_unreadable(".", "folder");
    scratch_write("bad.wav", "");
    assert_unreadable("bad.wav", "bad.wav is empty");
    scratch_write("bad.wav", "this is a letter, not a recording\n");
    assert_unreadable("bad.wav", "bad.wav is not a sound file");
    assert_int_equal(remove("bad.wav"), 0);
    assert_ok(sound_file_write("bad.wav", (struct sound){samples, 0, RATE_HZ, 1}, REPLACE_SOUND, &err), &err);
    assert_unreadable("bad.wav", "no sound");
    assert_ok(sound_file_write("bad.wav", (struct sound){samples, 100, 1000, 1}, REPLACE_SOUND, &err), &err);
    assert_unreadable("bad.wav", "1000 Hz");
    assert_ok(sound_file_write("bad.wav", noise_of_bits(16), REPLACE_SOUND, &err), &err);
    struct sound sound;
    assert_refused(sound_file_read("bad.wav", 1, &sound, &err), &err, "longer than the limit of 1 s");
    samples[4000] = NAN;
    write_samples("bad.wav", 1, SF_FORMAT_FLOAT);
    assert_unreadable("bad.wav", "NaN (not a number), at 0.500 s");
    samples[4000] = -INFINITY;
    write_samples("bad.wav", 1, SF_FORMAT_FLOAT);
    assert_unreadable("bad.wav", "infinite");
    assert_refused(sound_file_write("a.txt", noise_of_bits(16), REPLACE_SOUND, &err), &err, "must end in .wav");
    assert_refused(sound_file_write("/dev/full", noise_of_bits(16), REPLACE_SOUND, &err), &err, "No space left");
}

static void an_unfinished_writer_leaves_the_former_file(void **state)
{
    assert_ok(sound_file_write("kept.wav", noise_of_bits(16), REPLACE_SOUND, &err), &err);
    struct sound_writer *writer =
        sound_writer_create("kept.wav", (struct sound_format){RATE_HZ, 1, 0, NULL}, REPLACE_SOUND, &err);
    assert_ok(writer && sound_writer_write(writer, samples, 10, &err), &err);
    assert_refused(sound_file_write("kept.wav", noise_of_bits(16), REPLACE_SOUND, &err), &err,
                   "being written by another");
    sound_writer_destroy(writer);
    assert_reads_as("kept.wav", 0, 1);
    assert_int_equal(access("kept.wav.pinna-partial", F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_comes_back_exactly_and_is_refused_when_cut),
                                       cmocka_unit_test(a_killed_recorder_leaves_a_readable_file),
                                       cmocka_unit_test(any_stale_length_gives_the_whole_sound_from_any_place),
                                       cmocka_unit_test(sound_passes_through_a_pipe),
                                       cmocka_unit_test(a_cut_is_found_behind_long_tags),
                                       cmocka_unit_test(the_first_live_channel_is_the_default),
                                       cmocka_unit_test(refusals_name_the_file_and_the_cause),
                                       cmocka_unit_test(an_unfinished_writer_leaves_the_former_file)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
