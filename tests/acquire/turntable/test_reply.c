#include "acquire/turntable/gcode.h"
#include "core/memory.h"
#include "tests/check.h"

static void lines_of_both_firmwares(void **state)
{
    const struct {
        const char *line;
        struct reply reply;
    } cases[] = {
        {"ok", {.kind = REPLY_OK}},
        {"ok N12 P15 B3", {.kind = REPLY_OK}},
        {">G20G54:ok", {.kind = REPLY_CHATTER}}, /* a start-up block, which answers nothing of ours */
        {"[MSG:'$H'|'$X' to unlock]", {.kind = REPLY_CHATTER}},
        {"echo:busy: processing", {.kind = REPLY_CHATTER}},
        {"echo:restart", {.kind = REPLY_CHATTER}},
        {"error:9", {.kind = REPLY_REFUSAL}},
        {"Error:Printer halted. kill() called!", {.kind = REPLY_REFUSAL}},
        {"echo:Home X First", {.kind = REPLY_REFUSAL}},
        {"ALARM:3", {.kind = REPLY_ALARM}},
        {"echo:endstops hit:  X:12.00", {.kind = REPLY_ALARM}},
        {"Grbl 1.1h ['$' for help]", {.kind = REPLY_GRBL}},
        {"<Run|MPGrblHAL 1.1f ['$' or '$HELP' for help]", {.kind = REPLY_GRBL}},
        {"??start", {.kind = REPLY_MARLIN}},
        {"FIRMWARE_NAME:Marlin 2.1.2", {.kind = REPLY_MARLIN}},
        {"<Run|MPos:1.244,0.000,0.000|FS:324,0>", {REPLY_POSITION, 1.244, .state = REPLY_BUSY}},
        {"<Idle|WPos:-90.000,0.000,0.000|FS:0,0|WCO:5.000,0.000,0.000>", {REPLY_POSITION, -90, .state = REPLY_STILL}},
        {"<Hold:0|Bf:15,128|MPos:3.000,0.000,0.000>", {REPLY_POSITION, 3, .state = REPLY_BUSY}},
        {"<Alarm,MPos:2.500,0.000,0.000,WPos:1.000,0.000,0.000>", {REPLY_POSITION, 2.5, .state = REPLY_LOCKED}},
        {"X:12.50 Y:127.00 Z:145.00 E:0.00 Count X: 1000 Y:10160 Z:116000",
         {REPLY_POSITION, 12.5, REPLY_STILL, true, 1000}},
        {"X:12.50 Y:0.00 Z:0.00 E:0.00 Count A:1000 B:1000 Z:0", {REPLY_POSITION, 12.5, .state = REPLY_STILL}},
        {"[MSG:INFO: FluidNC v3.8.2]", {.kind = REPLY_BOOTING}},
        {"<Idle|MPos:1?.000,0.000,0.000>", {.kind = REPLY_CHATTER}},
        {"<Idle|MPos:nan,0.000,0.000>", {.kind = REPLY_CHATTER}},
        {"<Idle|MPos:12", {.kind = REPLY_CHATTER}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct reply reply = reply_parse(cases[i].line), expected = cases[i].reply;
        assert_that(reply.kind == expected.kind && reply.x == expected.x && reply.state == expected.state &&
                        reply.counted == expected.counted && reply.steps == expected.steps,
                    "%s", cases[i].line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lines_of_both_firmwares)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
