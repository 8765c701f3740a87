/* The robot's frame of reference, and the directions in it that are to be left out. */
#ifndef LOCATE_FRAME_H
#define LOCATE_FRAME_H

#include "core/error.h"

#include <stddef.h>

enum { FRAME_MOST_SECTORS = 8 };

struct sector {
    double from_deg, width_deg;
};

/* azimuth = offset_deg + label, or offset_deg - label where the labels grow clockwise. {0} is the labels' own frame. */
struct frame {
    double offset_deg;
    bool clockwise;
    struct sector ignored[FRAME_MOST_SECTORS];
    size_t ignored_count;
};

/* A labelled direction as the frame has it: unchanged in the labels' own frame, otherwise in (-180, 180]. */
double frame_azimuth_deg(struct frame frame, double label_deg);

/* Adds the sector that text gives as FROM:TO, in the frame's degrees. It reaches from FROM upwards to TO. */
bool frame_add_ignored(struct frame *frame, const char *text, struct error *err);

bool frame_ignores(const struct frame *frame, double label_deg);

#endif
