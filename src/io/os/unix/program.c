#include "io/os/program.h"

#include <signal.h>
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/resource.h>
#endif

#include "base/size.h"

void wf_program_begin(int *count, char ***arguments) {
    (void)count, (void)arguments;
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size then fails a write, as a full disk does */
#ifdef __GLIBC__
    /* glibc sets 64 MiB of address space aside for each thread that allocates. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
#endif
}

/* Where the closings are ignored, as under nohup, they stay so. */
void wf_catch_interrupts(void (*handler)(int signal), bool closings) {
    const struct sigaction once = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_RESETHAND};
    const struct sigaction always = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    static const int numbers[] = {SIGHUP, SIGPIPE};
    for (size_t i = 0; closings && i < WF_COUNT(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &always, NULL);
    }
}

void wf_release_interrupts(void) {
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}
