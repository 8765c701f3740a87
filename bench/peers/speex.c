/* speexdsp's noise suppressor on raw 16-bit samples at 16 kHz. Usage: speex IN OUT. The output is a frame late. */
#include <speex/speex_preprocess.h>
#include <stdio.h>

enum { RATE_HZ = 16000, FRAME = 320 };

int main(int argc, char **argv)
{
    if (argc != 3 || !freopen(argv[1], "rb", stdin) || !freopen(argv[2], "wb", stdout))
        return 1;
    SpeexPreprocessState *state = speex_preprocess_state_init(FRAME, RATE_HZ);
    spx_int16_t samples[FRAME];
    while (fread(samples, sizeof samples, 1, stdin)) {
        speex_preprocess_run(state, samples);
        fwrite(samples, sizeof samples, 1, stdout);
    }
    speex_preprocess_state_destroy(state);
    return fflush(stdout) != 0;
}
