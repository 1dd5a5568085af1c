/* Evaluating constant expressions, as SPIR-V's instructions on numbers of 64 bits. */
#ifndef WF_WGSL_CONSTANTS_H
#define WF_WGSL_CONSTANTS_H

#include "wgsl/compiler.h"

/* An operation is an SpvOp, or an instruction of GLSL.std.450 with this bit. */
enum {
    WF_WG_EXTENDED = 1 << 16
};
#define WF_WG_GLSL(name) (WF_WG_EXTENDED | GLSLstd450##name)

extern const wf_wg_constant wf_wg_zero;

static inline const wf_wg_constant *wf_wg_constant_part(const wf_wg_constant *constant,
                                                        uint32_t index) {
    return constant->parts ? &constant->parts[index] : &wf_wg_zero;
}

/* How a scalar is stored. */
uint64_t wf_wg_bits_of(wf_wg_kind kind, const wf_wg_constant *scalar);

/* Converts each scalar in a constant of `type`, and fails if one is out of range. */
wf_wg_constant wf_wg_convert_constant(wf_wg_compiler *c, const wf_wg_type *type,
                                      const wf_wg_constant *constant, wf_wg_kind to);

/* Applies an operation to each component of known scalars or vectors. Gives NULL if it is not one
 * that can be evaluated here. */
const wf_wg_constant *wf_wg_fold(wf_wg_compiler *c, uint32_t op, const wf_wg_type *type,
                                 const wf_wg_value *operands, int count);

#endif
