#include "train/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "command.h"

#ifdef WEFT_MPI
#include <mpi.h>

#include "io/os/clock.h"

#define NAP_SECONDS 20e-6

/* MPI waits by spinning, which would take a core from the ranks that are still at work. */
static void wait_for_all(void) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        wf_sleep(NAP_SECONDS);
}

/* An error of MPI ends the job, as its default handler has it. A bucket's count fits an int. */
static weft_status sum(float *values, size_t count, void *user) {
    (void)user;
    wait_for_all();
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    return WEFT_OK;
}

cli_ranks cli_ranks_join(void) {
    cli_ranks ranks = {.team.sum = sum};
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.team.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks.team.size);
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &ranks.local_rank);
    MPI_Comm_free(&machine);
    return ranks;
}

/* mpirun ends a job when a rank exits without MPI_Finalize. MPI_Abort would lose the message. */
int cli_ranks_leave(const cli_ranks *ranks, int exit_status) {
    if (exit_status != CLI_FAILURE || ranks->team.size == 1)
        MPI_Finalize();
    return exit_status;
}

#else

cli_ranks cli_ranks_join(void) {
    static const char *const launchers[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
    bool has_company = false;
    for (size_t i = 0; i < WF_COUNT(launchers); i++) {
        const char *size = getenv(launchers[i]);
        has_company |= size && strcmp(size, "1") != 0;
    }
    if (has_company)
        fprintf(stderr, "This weft was built with no MPI, so each process trains alone. "
                        "`make mpi` builds one with it.\n");
    return (cli_ranks){.team.size = 1};
}

int cli_ranks_leave(const cli_ranks *ranks, int exit_status) {
    (void)ranks;
    return exit_status;
}

#endif
