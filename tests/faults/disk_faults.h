/* A disk that fills up, made between Weft and the C library. */
#ifndef TESTS_FAULTS_DISK_FAULTS_H
#define TESTS_FAULTS_DISK_FAULTS_H

#include "faults/faults.h"

/* A sweep in which the disk is full from each call in turn that creates, writes, flushes, closes or
 * renames a file. A write gets half of its bytes out. The message must name the cause. */
void sweep_disk(const char *name, scenario *run, void *user);

/* Empties the disk again, for a scenario's second try. */
void make_room(void);

#endif
