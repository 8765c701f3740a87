#include "core/cues.h"

#include "core/array/model.h"

const struct cue_kind *const CUES[] = {&ripple_cue, &echo_cue, NULL};

bool cues_check(const struct model *model, struct error *err)
{
    const struct part array = model_part(model, ARRAY_CUE_NAME);
    size_t usable = array.size > 0;
    if (usable &&
        !array_model_open(array, (size_t)model->calibration.header->layout.offered, &(struct array_model){0}, err))
        return false;
    for (const struct cue_kind *const *kind = CUES; *kind; kind++) {
        const struct part part = model_part(model, (*kind)->name);
        if (part.size && !(*kind)->check(&model->calibration, part, err))
            return false;
        usable += part.size > 0;
    }
    return usable || part_is_damaged(err);
}
