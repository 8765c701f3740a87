/* Weights of enum echo_term. Written by 'make constants-echo', from 30 simulated rooms. */
#ifndef CORE_ECHO_CONSTANTS_H
#define CORE_ECHO_CONSTANTS_H

static const float ECHO_WEIGHTS_IN_ROOM[] = {
    -2.530F, 0.120F, 1.190F, -0.024F, 1.133F, 0.387F, 0.557F, 0.211F,
};
static const float ECHO_WEIGHTS_ON_CIRCLE[] = {
    -1.741F, 0.159F, 1.407F, 0.000F, 0.000F, 0.280F, 0.000F, 0.000F,
};

#endif
