/* Colours, as 0xRRGGBB. */
#ifndef REPORT_COLOUR_H
#define REPORT_COLOUR_H

#include <stdint.h>

/* From Okabe and Ito's set, which readers with any kind of colour blindness can tell apart, and two greys. */
enum {
    COLOUR_BLUE = 0x0072b2,
    COLOUR_RED = 0xd55e00,
    COLOUR_GREEN = 0x009e73,
    COLOUR_ORANGE = 0xe69f00,
    COLOUR_PURPLE = 0xcc79a7,
    COLOUR_GREY = 0x9aa5b1,
    COLOUR_INK = 0x1d2733,
};

enum palette {
    PALETTE_RAMP,  /* dark to light, evenly, so that it reads in grey print too */
    PALETTE_WHEEL, /* ends where it starts, for angles */
};

/* share is held to 0..1. */
uint32_t colour_from(enum palette palette, double share);

#endif
