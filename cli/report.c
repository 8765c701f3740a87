#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "db/models.h"
#include "locate/models.h"
#include "report/calibration.h"

bool report_store(const char *db_path, const char *page_path, struct error *err)
{
    struct model_origin origin;
    struct store *store = store_open(db_path, STORE_READ, err);
    struct model *model = store ? current_calibration_load(store, err) : NULL;
    const bool read = model && model_origin_read(store, model, &origin, err);
    store_close(store);
    const bool written = read && calibration_report_write(model, db_path, &origin, page_path, err);
    model_destroy(model);
    return written;
}

static enum status run(const struct call *call)
{
    struct error err;
    return report_store(call_text(call, &db_option), call->operands[0], &err) ? STATUS_OK : console_fail(&err);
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
