#include "core/limits.h"
#include "core/memory.h"
#include "table/table.h"
#include "tests/scratch.h"

static struct error err;
static char seen[256];

static bool describe(void *context, const struct table_row *row, struct error *error)
{
    sprintf(seen + strlen(seen), "%zu", row->line);
    for (size_t i = 0; i < row->count; i++)
        sprintf(seen + strlen(seen), "[%s]", row->cells[i]);
    return strcmp(row->cells[0], "stop") != 0 || error_set(error, "stopped");
}

static bool read_text(const char *text)
{
    *seen = '\0';
    scratch_write("t.csv", text);
    return table_read("t.csv", describe, NULL, &err);
}

static void tables_are_read_as_they_were_meant(void **state)
{
    const char *const cases[][2] = {
        {"a,b\n1,2", "1[a][b]2[1][2]"},
        {"\ufeff\"a\";b\r\n\r\n;;\r\n1,5;2,5;\r\n", "1[a][b]4[1,5][2,5]"},
        {"a\tb c\r\t2,5\r", "1[a][b c]2[][2,5]"},
        {"Sweep; March\na,b\n\" x;y\u00a0\" , 5\" horn\n", "1[Sweep; March]2[a][b]3[x;y][5\" horn]"},
        {"One, two\nthree, four\na;b\n1,5;2\n", "1[One, two]2[three, four]3[a][b]4[1,5][2]"},
        {"# x, y\n  1.5   2 \n-3e1 4\n", "1[#][x,][y]2[1.5][2]3[-3e1][4]"},
        {"a,\"two\nlines\"\nb,c\n", "1[a][two\nlines]3[b][c]"},
        {"a,b\n1,x;y\n2,x;z\n", "1[a][b]2[1][x;y]3[2][x;z]"},
        {"1,5;2,5\n3,5;4,5\n", "1[1,5][2,5]2[3,5][4,5]"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(read_text(cases[i][0]), &err);
        assert_string_equal(seen, cases[i][1]);
    }
}

static void refusals_give_the_line(void **state)
{
    assert_refused(read_text("a,b\r\nstop,1\r\nc,d\r\n"), &err, "t.csv, line 2: stopped");
    assert_string_equal(seen, "1[a][b]2[stop][1]");
    assert_refused(read_text("a,b\nc,\"d\ne,f\n"), &err, "line 2: a quotation mark is not closed");
    assert_refused(read_text("a,b\nc,\"d\ne,\"f\"\n"), &err, "line 2: a quotation mark is not closed");
    assert_refused(table_read("/dev/zero", describe, NULL, &err), &err, "not UTF-8 text");
    assert_refused(table_read(".", describe, NULL, &err), &err, "Is a directory");
    static char endless[2 * LIMIT_LINE_BYTES];
    assert_refused(read_text(memset(endless, 'x', sizeof endless - 1)), &err, "line 1: the row is past the limit");
    assert_refused(read_text(memset(endless, ',', sizeof endless - 1)), &err, "line 1: the row is past the limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables_are_read_as_they_were_meant),
                                       cmocka_unit_test(refusals_give_the_line)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
