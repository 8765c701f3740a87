#include "core/array/model.h"

#include "core/angle.h"
#include "core/vector.h"

#include <assert.h>

static_assert(sizeof(struct array_header) == 96 && sizeof(struct array_node) == 16, "the stored layout has changed");

/* Points each array into the part, and returns the size that they need. */
static size_t lay_out(struct array_model *model, size_t channels)
{
    struct part_cursor cursor = {model->part.bytes, 0};
    model->channels = channels;
    model->header = PART_NEXT(&cursor, struct array_header, 1);
    model->nodes = PART_NEXT(&cursor, struct array_node, ARRAY_NODES);
    model->whitener = (struct cross_spectra){PART_NEXT(&cursor, float, cross_floats(channels)), channels};
    model->delays_s = part_next_matrix(&cursor, ARRAY_NODES + 1, channels);
    model->colours = part_next_matrix(&cursor, ARRAY_NODES + 1, channels * 2 * ARRAY_BINS);
    return cursor.used;
}

bool array_model_create(struct pool *pool, const struct channel_list *channels, size_t bins, struct array_model *model,
                        struct error *err)
{
    *model = (struct array_model){0};
    if (!part_new(pool, lay_out(model, channels->count), &model->part, err))
        return false;
    lay_out(model, channels->count);
    model->header->channels = *channels;
    model->header->bins = (uint32_t)bins;
    return true;
}

static bool header_is_sound(const struct array_header *header, size_t sound_channels)
{
    const struct channel_list *channels = &header->channels;
    bool sound = channels->stride == sound_channels && within(channels->count, 2, ARRAY_MOST_CHANNELS) &&
                 header->bins <= ARRAY_BINS && within(header->axis_deg, -360, 360) &&
                 within(header->aperture_s, 1e-7, 1);
    for (size_t m = 0; sound && m < channels->count; m++)
        sound = channels->index[m] < sound_channels;
    return sound;
}

static bool arrays_are_sound(const struct array_model *model)
{
    for (const struct array_node *node = model->nodes; node < model->nodes + ARRAY_NODES; node++)
        if (!within(node->beyond_deg, -360, 360) || !within(node->bias_deg, 0, 360))
            return false;
    return all_within(model->whitener.data, cross_floats(model->channels), -1e4F, 1e4F) &&
           all_within(model->delays_s.data, model->delays_s.rows * model->delays_s.cols, -1, 1) &&
           all_within(model->colours.data, model->colours.rows * model->colours.cols, -2, 2);
}

bool array_model_open(struct part part, size_t sound_channels, struct array_model *model, struct error *err)
{
    const struct array_header *header = part.bytes;
    *model = (struct array_model){0};
    if (part.size < sizeof *header || !header_is_sound(header, sound_channels) ||
        lay_out(model, header->channels.count) != part.size)
        return part_is_damaged(err);
    model->part = part;
    lay_out(model, header->channels.count);
    return arrays_are_sound(model) || part_is_damaged(err);
}

float array_model_gain(const struct array_model *model, size_t channel)
{
    const float *re = matrix_row(model->colours, ARRAY_CENTRE) + channel * 2 * ARRAY_BINS, *im = re + ARRAY_BINS;
    return vector_dot(re, re, ARRAY_UNSHADED_BINS) + vector_dot(im, im, ARRAY_UNSHADED_BINS) + 1e-9F;
}

struct array_node array_model_at(const struct array_model *model, double azimuth_deg)
{
    const double place = angle_from(0, azimuth_deg) / ARRAY_NODE_DEG;
    const float past = (float)(place - floor(place));
    const struct array_node before = model->nodes[(size_t)place % ARRAY_NODES];
    const struct array_node after = model->nodes[((size_t)place + 1) % ARRAY_NODES];
    struct array_node node = past < 0.5F ? before : after;
    node.beyond_deg = before.beyond_deg + past * (after.beyond_deg - before.beyond_deg);
    node.bias_deg = before.bias_deg + past * (after.bias_deg - before.bias_deg);
    return node;
}
