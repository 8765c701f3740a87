/* speexdsp's noise suppressor on raw 16-bit samples. Usage: speex RATE_HZ IN OUT. The output is 20 ms late. */
#include <speex/speex_preprocess.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRAMES_PER_S = 50, LONGEST_FRAME = 960 };

int main(int argc, char **argv)
{
    const long rate_hz = argc == 4 ? strtol(argv[1], NULL, 10) : 0, frame = rate_hz / FRAMES_PER_S;
    if (frame < 1 || frame > LONGEST_FRAME || !freopen(argv[2], "rb", stdin) || !freopen(argv[3], "wb", stdout))
        return 1;
    SpeexPreprocessState *state = speex_preprocess_state_init((int)frame, (int)rate_hz);
    spx_int16_t samples[LONGEST_FRAME];
    while (fread(samples, (size_t)frame * sizeof *samples, 1, stdin)) {
        speex_preprocess_run(state, samples);
        fwrite(samples, (size_t)frame * sizeof *samples, 1, stdout);
    }
    speex_preprocess_state_destroy(state);
    return fflush(stdout) != 0;
}
