/* The allocator as the programs of this folder see it. It keeps the set of live blocks. */
#ifndef TESTS_FAULTS_BLOCKS_H
#define TESTS_FAULTS_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>

/* Asked before each allocation; faults.c has it. */
bool allocation_must_fail(void);

/* Blocks that were allocated and are not yet freed. */
size_t live_blocks(void);

#endif
