/* Reflection: what a program needs to know to make a pipeline of the translated shaders. */
#ifndef WF_DXBC_REFLECT_H
#define WF_DXBC_REFLECT_H

#include "dxbc/shader.h"

/* The result is in `arena`, and points to nothing outside it but constants. */
weft_status wf_dx_reflect(wf_arena *arena, const wf_dx_shader *shaders, int count,
                          weft_dxbc_reflection *reflection);

void wf_dx_write_json(wf_text *json, const weft_dxbc_reflection *reflection);

#endif
