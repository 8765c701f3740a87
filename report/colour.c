#include "report/colour.h"

#include "core/angle.h"

static uint32_t srgb_byte(double linear)
{
    linear = fmin(fmax(linear, 0), 1);
    return (uint32_t)lround(255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* Ottosson's Oklab space, in which equal steps look equal. */
static uint32_t from_oklch(double lightness, double chroma, double hue_deg)
{
    const double a = chroma * cos(hue_deg * RAD_PER_DEG), b = chroma * sin(hue_deg * RAD_PER_DEG);
    const double l = pow(lightness + 0.39634 * a + 0.21580 * b, 3), m = pow(lightness - 0.10556 * a - 0.06385 * b, 3);
    const double s = pow(lightness - 0.08948 * a - 1.29149 * b, 3);
    return srgb_byte(4.07674 * l - 3.30771 * m + 0.23097 * s) << 16 |
           srgb_byte(-1.26844 * l + 2.60976 * m - 0.34132 * s) << 8 |
           srgb_byte(-0.00420 * l - 0.70342 * m + 1.70761 * s);
}

uint32_t colour_from(enum palette palette, double share)
{
    share = fmin(fmax(share, 0), 1);
    if (palette == PALETTE_WHEEL)
        return from_oklch(0.68, 0.14, 25 + 360 * share);
    return from_oklch(0.22 + 0.68 * share, 0.08 + 0.08 * share, 295 - 195 * share);
}
