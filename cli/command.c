#include "cli/command.h"

#include "core/channel_layout.h"
#include "core/limits.h"
#include "core/text.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const struct setting *find(const struct call *call, const struct option_spec *spec, size_t index)
{
    const struct setting *last = NULL;
    for (size_t i = 0; i < call->setting_count; i++)
        if (call->settings[i].spec == spec && (!last || call->settings[i].rank >= last->rank))
            last = &call->settings[i];
    if (!last || spec->kind != OPTION_LIST)
        return last;
    for (size_t i = 0; i < call->setting_count; i++)
        if (call->settings[i].spec == spec && call->settings[i].rank == last->rank && index-- == 0)
            return &call->settings[i];
    return NULL;
}

const char *call_item(const struct call *call, const struct option_spec *spec, size_t index)
{
    const struct setting *setting = find(call, spec, index);
    return setting ? setting->text : NULL;
}

const char *call_text(const struct call *call, const struct option_spec *spec)
{
    return call_item(call, spec, 0);
}

double call_number(const struct call *call, const struct option_spec *spec)
{
    const struct setting *setting = find(call, spec, 0);
    return setting ? setting->number : NAN;
}

bool call_flag(const struct call *call, const struct option_spec *spec)
{
    return call_number(call, spec) == 1;
}

int call_rank(const struct call *call, const struct option_spec *spec)
{
    const struct setting *setting = find(call, spec, 0);
    return setting ? setting->rank : RANK_UNSET;
}

static bool parse_flag(struct setting *setting, struct error *err)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(setting->text, words[i]) == 0) {
            setting->number = (double)(i % 2);
            return true;
        }
    return error_set(err, "%s is '%s'; it must be yes or no", setting->spec->name, setting->text);
}

static bool parse_number(struct setting *setting, struct error *err)
{
    const struct option_spec *spec = setting->spec;
    const char *rest = text_read_number(setting->text, &setting->number);
    const double number = setting->number;
    const bool whole = spec->kind == OPTION_INTEGER;
    const char *mark = strpbrk(setting->text, whole ? ",." : ",");
    if (rest && mark && strlen(mark) == 4 && fabs(number) >= 1 && 1000 * fabs(number) <= spec->highest)
        return error_set(err, "%s is '%s', which may mean %.10g or %.10g; write one of those", spec->name,
                         setting->text, number, 1000 * number);
    const bool bare = rest && (!*rest || (strcmp(rest, "\u00b0") == 0 && strcmp(spec->argument, "DEGREES") == 0));
    if (bare && number >= spec->lowest && number <= spec->highest && (!whole || number == floor(number)))
        return true;
    return error_set(err, "%s is '%s'; it must be a %snumber from %.10g to %.10g", spec->name, setting->text,
                     whole ? "whole " : "", spec->lowest, spec->highest);
}

bool call_set(struct call *call, const struct option_spec *spec, const char *text, int rank, struct error *err)
{
    if (!*text)
        return error_set(err, "%s has no value", spec->name);
    const char *copy = pool_copy_text(&call->pool, text);
    if (!pool_ok(&call->pool, err))
        return false;
    struct setting setting = {.spec = spec, .text = copy, .number = NAN, .rank = rank};
    if (spec->kind == OPTION_FLAG && !parse_flag(&setting, err))
        return false;
    if ((spec->kind == OPTION_NUMBER || spec->kind == OPTION_INTEGER) && !parse_number(&setting, err))
        return false;
    if (spec->kind == OPTION_CHANNELS && !channel_list_read(text, &(uint64_t){0}))
        return error_set(err, "%s is '%s'; it must be a whole number from 0 to %d, or a list such as 0,2-4", spec->name,
                         text, LIMIT_CHANNELS - 1);
    struct setting *settings = memory_resize(call->settings, call->setting_count + 1, sizeof setting, err);
    if (!settings)
        return false;
    call->settings = settings;
    call->settings[call->setting_count++] = setting;
    return true;
}

const struct option_spec *call_first_typed(const struct call *call, const struct option_spec *const *specs,
                                           size_t count)
{
    for (size_t i = 0; i < call->setting_count; i++)
        for (size_t k = 0; k < count; k++)
            if (call->settings[i].spec == specs[k] && call->settings[i].rank == RANK_COMMAND_LINE)
                return specs[k];
    return NULL;
}
