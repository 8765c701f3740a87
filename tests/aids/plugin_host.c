/* plugin_host PLUGIN RATE LARGEST_BLOCK <IN >OUT: a strict LADSPA host for raw floats. It runs the sound in place, in
 * blocks of changing size, and then again after a new activation. It prints what the plug-in must not do. */
#include <dlfcn.h>
#include <ladspa.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FRAMES = 1 << 20 };

static bool running;
static size_t forbidden_calls;

/* Each stands in front of the C library's function, and counts the calls that are made within run. */
#define WATCHED(type, name, parameters, arguments)                                                                     \
    type name parameters                                                                                               \
    {                                                                                                                  \
        static __typeof__(name) *real;                                                                                 \
        if (!real)                                                                                                     \
            *(void **)&real = dlsym(RTLD_NEXT, #name);                                                                 \
        forbidden_calls += running;                                                                                    \
        return real arguments;                                                                                         \
    }

void *memalign(size_t alignment, size_t size);

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
WATCHED(void *, malloc, (size_t size), (size))
WATCHED(void *, calloc, (size_t count, size_t size), (count, size))
WATCHED(void *, realloc, (void *old, size_t size), (old, size))
WATCHED(void *, memalign, (size_t alignment, size_t size), (alignment, size))
WATCHED(int, posix_memalign, (void **result, size_t alignment, size_t size), (result, alignment, size))
WATCHED(int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static float sound[MOST_FRAMES], work[MOST_FRAMES];

static void run_all(const LADSPA_Descriptor *plugin, LADSPA_Handle instance, size_t frames, size_t largest_block)
{
    memcpy(work, sound, frames * sizeof *work);
    plugin->activate(instance);
    running = true;
    for (size_t done = 0, block; done < frames; done += block) {
        block = (size_t)rand() % (largest_block + 1);
        block = block < frames - done ? block : frames - done;
        plugin->connect_port(instance, 0, work + done);
        plugin->connect_port(instance, 1, work + done);
        plugin->run(instance, block);
    }
    running = false;
    fwrite(work, sizeof *work, frames, stdout);
}

int main(int argc, char **argv)
{
    void *library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
    LADSPA_Descriptor_Function describe = NULL;
    if (library)
        *(void **)&describe = dlsym(library, "ladspa_descriptor");
    const LADSPA_Descriptor *plugin = describe ? describe(0) : NULL;
    LADSPA_Handle instance = plugin ? plugin->instantiate(plugin, strtoul(argv[2], NULL, 10)) : NULL;
    if (!instance)
        return 1;
    float latency = -1;
    plugin->connect_port(instance, 4, &latency);
    const float early_latency = latency;
    const size_t frames = fread(sound, sizeof *sound, MOST_FRAMES, stdin);
    for (int pass = 0; pass < 2; pass++)
        run_all(plugin, instance, frames, strtoul(argv[3], NULL, 10));
    plugin->cleanup(instance);
    fprintf(stderr, "{\"latency\":[%g,%g],\"forbidden_calls\":%zu,\"blas\":%d}\n", early_latency, latency,
            forbidden_calls, dlsym(library, "cblas_sgemm") != NULL);
    return 0;
}
