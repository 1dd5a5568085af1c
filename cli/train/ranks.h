/* The processes that mpirun started. In a build with no MPI each is alone. */
#ifndef CLI_TRAIN_RANKS_H
#define CLI_TRAIN_RANKS_H

#include "weft/lm.h"

typedef struct cli_ranks {
    weft_lm_team team;
    int local_rank; /* among those on this machine */
} cli_ranks;

cli_ranks cli_ranks_join(void);

/* Gives `exit_status`. After a failure the other processes end when this one exits. */
int cli_ranks_leave(const cli_ranks *ranks, int exit_status);

#endif
