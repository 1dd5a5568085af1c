/* The table of time by kernel that --profile prints on standard error. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include "weft/train.h"

/* Fails if the device cannot be profiled, so that a command can tell before its work. */
weft_status cli_profile_check(const weft_device *device);

/* Runs each program once more, in order, and prints their kernels, the slowest first. */
weft_status cli_profile(weft_program *const *programs, int count);

/* The same for both phases of a step, which changes the weights. */
weft_status cli_profile_trainer(weft_trainer *trainer);

#endif
