/* The array cue's part of a model: how the device's channels respond to sound from each direction.
 *
 * A channel's response is a pure delay, times a colour that holds the rest: the capsule's gain, the enclosure's shadow.
 * Both are kept at nodes round the whole circle, also where nothing was calibrated. */
#ifndef CORE_ARRAY_MODEL_H
#define CORE_ARRAY_MODEL_H

#include "core/array/cross_spectra.h"

enum {
    ARRAY_NODES = 72,
    ARRAY_CENTRE = ARRAY_NODES, /* one further node holds the mean of them all */
    ARRAY_UNSHADED_BINS = 12,   /* up to 1 kHz, a body casts little shadow */
};

#define ARRAY_NODE_DEG (360.0 / ARRAY_NODES)

struct array_header {
    struct channel_list channels;
    uint32_t bins;     /* that the takes filled, from the lowest */
    uint32_t line;     /* 1 if the capsules lie on a line, so that a source's elevation cannot be heard */
    double axis_deg;   /* of that line */
    double aperture_s; /* the largest delay between two channels */
};

/* What is known of the directions about a node. */
struct array_node {
    float beyond_deg; /* how far the node lies outside what was calibrated; if negative, inside */
    float bias_deg;   /* the deviation of the model's own error */
    float error_deg;  /* the root mean square error of clouds left out; NaN where there were none */
    float width_deg;  /* the turn that changes the responses by about their own size: the less, the sharper */
};

/* A view of the part, whose arrays are stored in this order. */
struct array_model {
    struct part part;
    struct array_header *header;
    size_t channels;
    struct array_node *nodes;
    struct cross_spectra whitener; /* of sound from everywhere */
    struct matrix delays_s;        /* a row for each node and the centre, a column for each channel */
    struct matrix colours;         /* the same rows; for each channel, the bins' real parts and then their imaginary */
};

/* A zeroed model that the pool owns. */
bool array_model_create(struct pool *pool, const struct channel_list *channels, size_t bins, struct array_model *model,
                        struct error *err);

/* Refuses whatever could not safely be used on sound of so many channels. */
bool array_model_open(struct part part, size_t sound_channels, struct array_model *model, struct error *err);

/* The node's values at any azimuth. error_deg and width_deg are those of the nearest node. */
struct array_node array_model_at(const struct array_model *model, double azimuth_deg);

/* A capsule's sensitivity, as a power, in the unshaded bins. */
float array_model_gain(const struct array_model *model, size_t channel);

/* Where a line of capsules hears the same as from this azimuth. */
static inline double array_model_mirror_deg(const struct array_model *model, double azimuth_deg)
{
    return 2 * model->header->axis_deg - azimuth_deg;
}

#endif
