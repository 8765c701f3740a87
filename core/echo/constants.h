/* Weights of enum echo_term. Written by 'make constants-echo', from 30 simulated rooms. */
#ifndef CORE_ECHO_CONSTANTS_H
#define CORE_ECHO_CONSTANTS_H

static const float ECHO_WEIGHTS_IN_ROOM[] = {
    -2.467F, 0.122F, 1.186F, -0.024F, 1.103F, 0.387F, 0.583F, 0.205F,
};
static const float ECHO_WEIGHTS_ON_CIRCLE[] = {
    -1.728F, 0.159F, 1.401F, 0.000F, 0.000F, 0.284F, 0.000F, 0.000F,
};

#endif
