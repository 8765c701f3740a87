#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "locate/current_model.h"
#include "report/calibration.h"

static enum status run(const struct call *call)
{
    struct error err;
    const char *db_path = call_text(call, &db_option);
    struct model *model = current_model_read(db_path, &err);
    const bool written = model && calibration_report_write(model, db_path, call->operands[0], &err);
    model_destroy(model);
    return written ? STATUS_OK : console_fail(&err);
}

const struct command report_command = {
    .name = "report",
    .operands = "OUT.html",
    .summary = "Write a page that shows how good the calibration is",
    .details = "The page is about the model in use, and needs no other file. - is standard output.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&db_option, NULL},
    .run = run,
};
