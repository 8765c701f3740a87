#include "cli/rig_options.h"

#include <math.h>

const struct option_spec level_option = {"level", OPTION_NUMBER, "DBFS",        "The probe's RMS level",
                                         "-26",   .lowest = -80, .highest = -12};
const struct option_spec seconds_option = {"seconds", OPTION_NUMBER, "SECONDS",    "The length of a take",
                                           "1",       .lowest = 0.5, .highest = 10};
const struct option_spec settle_option = {
    "settle", OPTION_NUMBER, "SECONDS", "The wait between a move and the probe", "1", .lowest = 0.25, .highest = 60};
const struct option_spec least_snr_option = {
    "least-snr", OPTION_NUMBER, "DB", "How far a take must be above the background", "15", .lowest = 3, .highest = 60};
const struct option_spec turntable_option = {
    "turntable", OPTION_TEXT, "SPEC", .help = "What moves the loudspeaker: gcode:PORT, command:PROGRAM or manual"};
const struct option_spec baud_option = {
    "baud", OPTION_INTEGER, "RATE", "The speed of the G-code port", "115200", .lowest = 1200, .highest = 4000000};
const struct option_spec units_option = {
    "units-per-degree", OPTION_NUMBER,  "X", "G-code X units in a degree; negative turns the other way", "1",
    .lowest = -1000,    .highest = 1000};
const struct option_spec turn_speed_option = {
    "turn-speed", OPTION_NUMBER, "DEGREES", "How far the table turns in a second", "10", .lowest = 0.1, .highest = 360};
const struct option_spec patience_option = {
    "patience", OPTION_NUMBER, "SECONDS",     "How long the table may take, beyond twice the time that a move should",
    "10",       .lowest = 0.5, .highest = 600};

static const double FEWEST_UNITS_PER_DEG = 0.05; /* below it, reported positions are too coarse to check */

bool rig_options_read(const struct call *call, struct rig_config *config, struct error *err)
{
    *config = (struct rig_config){
        .mic = call_text(call, &mic_option),
        .speaker = call_text(call, &speaker_option),
        .channels = call_channels(call),
        .seconds = call_number(call, &seconds_option),
        .settle_s = call_number(call, &settle_option),
        .level_dbfs = call_number(call, &level_option),
        .least_snr_db = call_number(call, &least_snr_option),
        .turntable = {.spec = call_text(call, &turntable_option),
                      .baud = (int)call_number(call, &baud_option),
                      .units_per_deg = call_number(call, &units_option),
                      .speed_deg_s = call_number(call, &turn_speed_option),
                      .patience_s = call_number(call, &patience_option)},
    };
    if (fabs(config->turntable.units_per_deg) < FEWEST_UNITS_PER_DEG)
        return error_set(err, "units-per-degree is %g; it must be at least %g either way",
                         config->turntable.units_per_deg, FEWEST_UNITS_PER_DEG);
    return turntable_parse(&config->turntable, err);
}
