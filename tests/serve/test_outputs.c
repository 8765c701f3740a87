#include "core/limits.h"
#include "core/memory.h"
#include "core/random.h"
#include "serve/output/address.h"
#include "serve/output/listener.h"
#include "tests/check.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

struct fixture {
    struct health *health;
    struct output *output;
    struct sockaddr_storage where;
    socklen_t where_bytes;
    uint64_t seq;
};

/* The far end of a stream, which checks each line as it is completed. */
struct reader {
    int fd;
    size_t lines, held_bytes;
    uint64_t seq;
    char held[LINE_ROOM_BYTES];
};

static void ignore(const char *part, const char *message)
{
}

static struct line line_numbered(uint64_t seq)
{
    const struct reading reading = {.seq = seq, .estimate = estimate_blank(ESTIMATE_SILENT, 1)};
    struct line line;
    assert_true(reading_to_line(&reading, (struct frame){0}, &line));
    return line;
}

static void publish(struct fixture *fixture)
{
    const struct line line = line_numbered(++fixture->seq);
    fixture->output->publish(fixture->output, NULL, &line);
}

static void read_up_to(struct reader *reader, size_t bytes)
{
    char block[4096];
    for (ssize_t got; bytes && (got = read(reader->fd, block, MIN(bytes, sizeof block))) > 0; bytes -= (size_t)got)
        for (ssize_t i = 0; i < got; i++) {
            assert_true(reader->held_bytes < sizeof reader->held - 1);
            if ((reader->held[reader->held_bytes++] = block[i]) != '\n')
                continue;
            const uint64_t seq = strtoull(reader->held + strlen("{\"seq\":"), NULL, 10);
            assert_true(seq > reader->seq);
            assert_memory_equal(reader->held, line_numbered(seq).text, reader->held_bytes);
            *reader = (struct reader){reader->fd, reader->lines + 1, .seq = seq};
        }
}

static struct fixture start(void)
{
    struct error err;
    static struct health health;
    struct fixture fixture = {&health, .where_bytes = sizeof fixture.where};
    health = (struct health){.log = ignore};
    assert_ok(health_open(&health, &err), &err);
    return fixture;
}

static struct fixture start_listening(void)
{
    struct error err;
    struct fixture fixture = start();
    const int fd = address_listen(&(struct address){"127.0.0.1", 0}, &err);
    assert_ok(fd >= 0 && (fixture.output = listener_adopt(fd, fixture.health, &err)), &err);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&fixture.where, &fixture.where_bytes), 0);
    return fixture;
}

static void finish(struct fixture *fixture)
{
    output_destroy(fixture->output);
    health_close(fixture->health);
}

static struct reader join(const struct fixture *fixture)
{
    const int fd = socket(AF_INET, SOCK_STREAM, 0), small_bytes = 4096;
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &small_bytes, sizeof small_bytes), 0);
    assert_int_equal(connect(fd, (const struct sockaddr *)&fixture->where, fixture->where_bytes), 0);
    assert_int_equal(fcntl(fd, F_SETFL, O_NONBLOCK), 0);
    return (struct reader){.fd = fd};
}

static void a_slow_client_loses_whole_lines_and_a_quick_one_none(void **state)
{
    struct fixture fixture = start_listening();
    struct reader quick = join(&fixture), slow = join(&fixture), deaf = join(&fixture);
    struct random random = {1};
    shutdown(quick.fd, SHUT_WR); /* as nc does when its input ends */
    while (fixture.seq < 5000) {
        publish(&fixture);
        while (quick.seq < fixture.seq)
            read_up_to(&quick, SIZE_MAX);
        read_up_to(&slow, random_bits(&random) % 150); /* about half a line */
    }
    read_up_to(&deaf, SIZE_MAX);
    assert_int_equal(quick.lines, 5000);
    assert_that(slow.lines < slow.seq, "the slow client lost none of %zu lines", slow.lines);
    assert_in_range(deaf.lines, 1, 600); /* at most a minute of stale lines was held for it */
    close(quick.fd), close(slow.fd), close(deaf.fd);
    finish(&fixture);
}

static bool was_turned_away(struct reader reader)
{
    char first;
    assert_int_equal(fcntl(reader.fd, F_SETFL, 0), 0);
    const bool closed = read(reader.fd, &first, 1) == 0;
    close(reader.fd);
    return closed;
}

static void a_full_house_refuses_newcomers_until_a_client_falls_behind(void **state)
{
    struct fixture fixture = start_listening();
    int fds[LIMIT_CLIENTS];
    for (size_t i = 0; i < LIMIT_CLIENTS; i++)
        fds[i] = join(&fixture).fd;
    publish(&fixture);
    struct reader newcomer = join(&fixture);
    publish(&fixture);
    assert_true(was_turned_away(newcomer));
    health_update(fixture.health);
    assert_false(health_ok(fixture.health));

    while (fixture.seq < 600)
        publish(&fixture);
    newcomer = join(&fixture);
    publish(&fixture);
    assert_false(was_turned_away(newcomer));

    for (size_t i = 0; i < LIMIT_CLIENTS; i++)
        close(fds[i]);
    while (!health_ok(fixture.health)) {
        publish(&fixture);
        health_update(fixture.health);
    }
    finish(&fixture);
}

static void a_full_pipe_loses_whole_lines_and_a_closed_one_ends_quietly(void **state)
{
    int ends[2];
    struct error err;
    struct fixture fixture = start();
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(fcntl(ends[0], F_SETFL, O_NONBLOCK), 0);
    assert_ok(fixture.output = output_to_file("stdout", ends[1], fixture.health, &err), &err);
    struct reader reader = {.fd = ends[0]};
    while (fixture.seq < 10000) {
        publish(&fixture);
        read_up_to(&reader, 20);
    }
    read_up_to(&reader, SIZE_MAX);
    assert_true(reader.lines < reader.seq && reader.held_bytes == 0 && !fixture.output->ended_by);
    close(ends[0]);
    publish(&fixture);
    health_update(fixture.health);
    assert_true(fixture.output->ended_by == EPIPE && health_ok(fixture.health));
    close(ends[1]);
    finish(&fixture);
}

static void the_longest_line_fits_and_has_the_time_in_utc(void **state)
{
    struct reading reading = {
        (1ULL << 49), {1000000060, 7999999}, estimate_blank(ESTIMATE_OK, INT32_MAX), .other_mic = true};
    struct estimate *estimate = &reading.estimate;
    while (estimate->source_count < CUE_MOST_SOURCES)
        estimate->sources[estimate->source_count++] =
            (struct sound_source){-179.1234, 111.1111, -11.11, 11.11, -111.1, KIND_TRANSIENT, UINT32_MAX};
    estimate->is_tracked = true;
    estimate->talker = estimate->sources[0];
    estimate->cue = "ripple";
    memset(estimate->message, 'x', sizeof estimate->message - 1);
    struct line line;
    assert_true(reading_to_line(&reading, (struct frame){0}, &line));
    assert_true(line.bytes < 1700);
    assert_non_null(strstr(line.text, "\"time\":\"2001-09-09T01:47:40.007Z\"")); /* date -ud @1000000060 */
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_client_loses_whole_lines_and_a_quick_one_none),
        cmocka_unit_test(a_full_house_refuses_newcomers_until_a_client_falls_behind),
        cmocka_unit_test(a_full_pipe_loses_whole_lines_and_a_closed_one_ends_quietly),
        cmocka_unit_test(the_longest_line_fits_and_has_the_time_in_utc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
