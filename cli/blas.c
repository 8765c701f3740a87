#include "cli/blas.h"

#include "cli/console.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { WORK_AREA_MB = 129 };

static cpu_set_t cores;

/* OpenBLAS counts the cores that it may run on. Setting its variable is no use, since the C library is not yet up. */
static void hide_cores(void)
{
    if (sched_getaffinity(0, sizeof cores, &cores) != 0 || sched_getcpu() < 0)
        return;
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

__attribute__((section(".preinit_array"), used)) static void (*const before_any_library)(void) = hide_cores;

void blas_finish_loading(void)
{
    if (CPU_COUNT(&cores))
        sched_setaffinity(0, sizeof cores, &cores);
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void blas_use_all_cores(void)
{
    const char *setting = getenv("OPENBLAS_NUM_THREADS");
    const long asked = setting ? strtol(setting, NULL, 10) : 0, count = CPU_COUNT(&cores);
    if (count > 1 && !is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
        openblas_set_num_threads((int)(asked > 0 && asked < count ? asked : count));
}

/* OpenBLAS keeps its work areas, and maps another when all are in use. These two stand in front of its own functions.
 */
void *blas_memory_alloc(int position);
void blas_memory_free(void *area);

static struct {
    pthread_mutex_t lock;
    size_t mapped, in_use;
    void *(*take)(int);
    void (*give_back)(void *);
} areas = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void exit_unless_there_is_room(void)
{
    const size_t bytes = (size_t)WORK_AREA_MB << 20;
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED) {
        console_say("pinna: out of memory: OpenBLAS needs %d MB more of address space; raise 'ulimit -v'",
                    WORK_AREA_MB);
        _exit(STATUS_FAILED);
    }
    munmap(trial, bytes);
}

void *blas_memory_alloc(int position)
{
    pthread_mutex_lock(&areas.lock);
    if (areas.in_use++ == areas.mapped) {
        exit_unless_there_is_room();
        areas.mapped++;
        *(void **)&areas.take = dlsym(RTLD_NEXT, "blas_memory_alloc");
        *(void **)&areas.give_back = dlsym(RTLD_NEXT, "blas_memory_free");
    }
    void *area = areas.take(position);
    pthread_mutex_unlock(&areas.lock);
    return area;
}

void blas_memory_free(void *area)
{
    pthread_mutex_lock(&areas.lock);
    areas.give_back(area);
    areas.in_use--;
    pthread_mutex_unlock(&areas.lock);
}
