/* Written by 'make constants-echo', from 2560 sounds in 16 simulated rooms. */
#ifndef CORE_ECHO_CONSTANTS_H
#define CORE_ECHO_CONSTANTS_H

static const float CONFIDENCE_AT_ZERO = -1.83F;
static const float CONFIDENCE_PER_LOG_ODDS = 0.16F;
static const float CONFIDENCE_PER_LEAD = 0.43F;
static const float CONFIDENCE_PER_UNEXPLAINED = -0.39F;

#endif
