/* What each arithmetic instruction gives for one lane, written plainly from chapter 22 of the
 * Direct3D 11.3 functional specification. It shares nothing with the translator but the opcodes. */
#ifndef TESTS_DXBC_REFERENCE_H
#define TESTS_DXBC_REFERENCE_H

#include <stdint.h>

#include "dxbc/opcodes.h"

/* `result` is 0, or 1 for an instruction's second result. */
uint32_t reference(wf_dx_opcode opcode, int result, const uint32_t sources[4]);

uint32_t reference_saturate(uint32_t bits);

#endif
