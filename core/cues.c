#include "core/cues.h"

#include "core/array/cue.h"
#include "core/echo/cue.h"
#include "core/ripple/cue.h"

const struct cue_kind *const CUES[] = {&array_cue, &ripple_cue, &echo_cue, NULL};

bool cues_check(const struct model *model, struct error *err)
{
    size_t usable = 0;
    for (const struct cue_kind *const *kind = CUES; *kind; kind++) {
        const struct part part = model_part(model, (*kind)->name);
        if (part.size && !(*kind)->check(&model->calibration, part, err))
            return false;
        usable += part.size > 0;
    }
    return usable || part_is_damaged(err);
}
