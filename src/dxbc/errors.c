/* Messages that name a cause, an instruction and its place in the file. */
#include <inttypes.h>
#include <stdio.h>

#include "dxbc/program.h"

enum {
    MOST_QUOTED = 160 /* characters of an instruction */
};

void wf_dx_report(const wf_dx_instruction *instruction, const char *cause, const char *format,
                  ...) {
    char detail[WF_DX_DETAIL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);

    wf_text quoted = {0};
    if (instruction->opcode == OP_CUSTOMDATA) /* its listing takes many lines */
        wf_text_printf(&quoted, "dcl_immediateConstantBuffer");
    else
        wf_dx_print_instruction(&quoted, instruction);
    wf_set_error("%s: %s, in \"%.*s\" at byte %" PRIu32, cause, detail, MOST_QUOTED,
                 wf_text_string(&quoted), instruction->offset);
    wf_text_free(&quoted);
}
