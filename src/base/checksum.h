/* A quick check against damage; not against forgery. Files store it, so it never changes. */
#ifndef WF_BASE_CHECKSUM_H
#define WF_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Start from 0, or from an earlier result to go on. */
uint64_t wf_checksum(uint64_t sum, const void *bytes, size_t size);

#endif
