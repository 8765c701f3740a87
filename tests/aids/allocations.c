/* Preloaded into a program that runs under the address sanitizer, this counts the allocations of the thread named
 * pinna-audio, and prints the count at exit. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): GCC has no header for it */
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t), void (*)(const volatile void *));

static atomic_long allocations;

static void on_malloc(const volatile void *block, size_t bytes)
{
    (void)block, (void)bytes;
    char thread[16] = "";
    prctl(PR_GET_NAME, thread);
    allocations += strcmp(thread, "pinna-audio") == 0;
}

static void on_free(const volatile void *block)
{
    (void)block;
}

__attribute__((constructor)) static void start_counting(void)
{
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

__attribute__((destructor)) static void print_count(void)
{
    fprintf(stderr, "allocations: %ld\n", (long)allocations);
}
