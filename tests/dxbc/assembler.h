/* Builds DXBC files from fxc's notation, one instruction a line.
 *
 * Signatures come from the declarations: an element is a float named TEXCOORD, unless the line ends
 * like `: COLOR1 uint`. An RDEF chunk is made if there are lines like these:
 *
 *     .bind Lights b0                     a name for a register; then its count and components
 *     .member colour 16 12 float 1 3 0    name, offset, size, type, rows, columns, elements
 *
 * It does not judge what it is given, so that the tests can build broken shaders too. */
#ifndef TESTS_DXBC_ASSEMBLER_H
#define TESTS_DXBC_ASSEMBLER_H

#include "base/text.h"

/* Gives the file's bytes. Exits on text that it cannot read. */
wf_text assemble(const char *source);

#endif
