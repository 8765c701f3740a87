/* Numbers that depend on what rooms and sounds are like. fit/ripple/ writes this, from simulated rooms. */
#ifndef CORE_RIPPLE_CONSTANTS_H
#define CORE_RIPPLE_CONSTANTS_H

/* The scale at which the strengths of mirror images fall off, as a share of a true match's. */
#define RIPPLE_MIRROR_SHARE 0.032

/* On an arm so short that its coherence is wider than this, that scale grows in proportion. */
#define RIPPLE_SHORT_ARM_DEG_HZ 8251

/* Of the fitted coherence. Too narrow a one pulls answers towards the clouds. */
#define RIPPLE_WIDENING 1.2

/* A source off the circle is misplaced along it by this share of the distance. */
#define RIPPLE_DISPLACEMENT_ERROR 0.521

/* One on the circle reads as this far off, since a class is only a guess. */
#define RIPPLE_USUAL_DISPLACEMENT_STEPS 0.139

/* A fit under this may be of a room that has changed in ways that no band shows. */
#define RIPPLE_POOR_FIT 0.116

/* As it falls to nothing, sigma grows to the width of this band's coherence. */
#define RIPPLE_STALE_BAND_HZ 1200

/* The share by which late echoes may fit worse than early ones for no reason. */
#define RIPPLE_USUAL_FADE 0.0833

/* With this much more, the microphone has plainly moved. */
#define RIPPLE_FADE_RANGE 0.0833

/* The source may then be off by the width of this band's coherence. */
#define RIPPLE_FADE_BAND_HZ 1250

#endif
