/* Takes the place of core/ripple/constants.h in the program that fits it, so that the numbers can be varied. */
#ifndef CORE_RIPPLE_CONSTANTS_H
#define CORE_RIPPLE_CONSTANTS_H

extern double RIPPLE_MIRROR_SHARE, RIPPLE_SHORT_ARM_DEG_HZ;
extern double RIPPLE_WIDENING;
extern double RIPPLE_DISPLACEMENT_ERROR, RIPPLE_USUAL_DISPLACEMENT_STEPS, RIPPLE_POOR_FIT, RIPPLE_STALE_BAND_HZ;
extern double RIPPLE_USUAL_FADE, RIPPLE_FADE_RANGE, RIPPLE_FADE_BAND_HZ;

#endif
