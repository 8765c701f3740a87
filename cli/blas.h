/* Keeping OpenBLAS in order. Left alone, it starts a thread for each core as it loads, and each thread asks for a work
 * area of up to 128 MB, again and again for ever if that is refused. With this file linked in, it starts with one
 * thread, and a work area that cannot be had ends the program with a message. */
#ifndef CLI_BLAS_H
#define CLI_BLAS_H

/* To be called first in main. */
void blas_finish_loading(void);

/* For long jobs of large products: a thread for each core, or as many as OPENBLAS_NUM_THREADS says. Under a limit on
 * memory it stays at one. */
void blas_use_all_cores(void);

#endif
