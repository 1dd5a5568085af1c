/* Every opcode, in the order of its number: name, kind and operands.
 *
 * One letter stands for each operand. Capitals are written to.
 *
 *   F f  a float                       X x  bits that are only moved
 *   I i  a signed integer              V v  of the resource's type
 *   U u  an unsigned integer           M t  a resource or group-shared memory
 *   N n  an integer of either sign     s    a sampler
 *   B    true (all bits set) or false  l    a label
 *   b    n, but it cannot be negated   a    a resource's integer address
 *   k    u, but it can be negated      p    a texture's float coordinates
 *   c    a condition: zero or not      g o  a gradient, and an offset, along those
 *   r    a register that is declared   w *  one plain word, and all that remain */
#ifndef WF_DXBC_OPCODES_H
#define WF_DXBC_OPCODES_H

#define WF_DX_OPCODES(X)                                                                           \
    X(ADD, "add", LANES, "Fff")                                                                    \
    X(AND, "and", LANES, "Nbb")                                                                    \
    X(BREAK, "break", FLOW, "")                                                                    \
    X(BREAKC, "breakc", FLOW, "c")                                                                 \
    X(CALL, "call", FLOW, "l")                                                                     \
    X(CALLC, "callc", FLOW, "cl")                                                                  \
    X(CASE, "case", FLOW, "u")                                                                     \
    X(CONTINUE, "continue", FLOW, "")                                                              \
    X(CONTINUEC, "continuec", FLOW, "c")                                                           \
    X(CUT, "cut", STAGE, "")                                                                       \
    X(DEFAULT, "default", FLOW, "")                                                                \
    X(DERIV_RTX, "deriv_rtx", DERIVATIVE, "Ff")                                                    \
    X(DERIV_RTY, "deriv_rty", DERIVATIVE, "Ff")                                                    \
    X(DISCARD, "discard", FLOW, "c")                                                               \
    X(DIV, "div", LANES, "Fff")                                                                    \
    X(DP2, "dp2", DOT, "Fff")                                                                      \
    X(DP3, "dp3", DOT, "Fff")                                                                      \
    X(DP4, "dp4", DOT, "Fff")                                                                      \
    X(ELSE, "else", FLOW, "")                                                                      \
    X(EMIT, "emit", STAGE, "")                                                                     \
    X(EMIT_THEN_CUT, "emit_then_cut", STAGE, "")                                                   \
    X(ENDIF, "endif", FLOW, "")                                                                    \
    X(ENDLOOP, "endloop", FLOW, "")                                                                \
    X(ENDSWITCH, "endswitch", FLOW, "")                                                            \
    X(EQ, "eq", LANES, "Bff")                                                                      \
    X(EXP, "exp", LANES, "Ff")                                                                     \
    X(FRC, "frc", LANES, "Ff")                                                                     \
    X(FTOI, "ftoi", LANES, "If")                                                                   \
    X(FTOU, "ftou", LANES, "Uf")                                                                   \
    X(GE, "ge", LANES, "Bff")                                                                      \
    X(IADD, "iadd", LANES, "Nnn")                                                                  \
    X(IF, "if", FLOW, "c")                                                                         \
    X(IEQ, "ieq", LANES, "Bnn")                                                                    \
    X(IGE, "ige", LANES, "Bii")                                                                    \
    X(ILT, "ilt", LANES, "Bii")                                                                    \
    X(IMAD, "imad", LANES, "Nnnn")                                                                 \
    X(IMAX, "imax", LANES, "Iii")                                                                  \
    X(IMIN, "imin", LANES, "Iii")                                                                  \
    X(IMUL, "imul", LANES, "INnn")                                                                 \
    X(INE, "ine", LANES, "Bnn")                                                                    \
    X(INEG, "ineg", LANES, "Ii")                                                                   \
    X(ISHL, "ishl", LANES, "Nnk")                                                                  \
    X(ISHR, "ishr", LANES, "Iik")                                                                  \
    X(ITOF, "itof", LANES, "Fi")                                                                   \
    X(LABEL, "label", FLOW, "l")                                                                   \
    X(LD, "ld", TEXTURE, "Vat")                                                                    \
    X(LDMS, "ldms", TEXTURE, "Vatk")                                                               \
    X(LOG, "log", LANES, "Ff")                                                                     \
    X(LOOP, "loop", FLOW, "")                                                                      \
    X(LT, "lt", LANES, "Bff")                                                                      \
    X(MAD, "mad", LANES, "Ffff")                                                                   \
    X(MIN, "min", LANES, "Fff")                                                                    \
    X(MAX, "max", LANES, "Fff")                                                                    \
    X(CUSTOMDATA, "customdata", DECLARATION, "")                                                   \
    X(MOV, "mov", LANES, "Xx")                                                                     \
    X(MOVC, "movc", LANES, "Xcxx")                                                                 \
    X(MUL, "mul", LANES, "Fff")                                                                    \
    X(NE, "ne", LANES, "Bff")                                                                      \
    X(NOP, "nop", FLOW, "")                                                                        \
    X(NOT, "not", LANES, "Nb")                                                                     \
    X(OR, "or", LANES, "Nbb")                                                                      \
    X(RESINFO, "resinfo", TEXTURE, "Vkt")                                                          \
    X(RET, "ret", FLOW, "")                                                                        \
    X(RETC, "retc", FLOW, "c")                                                                     \
    X(ROUND_NE, "round_ne", LANES, "Ff")                                                           \
    X(ROUND_NI, "round_ni", LANES, "Ff")                                                           \
    X(ROUND_PI, "round_pi", LANES, "Ff")                                                           \
    X(ROUND_Z, "round_z", LANES, "Ff")                                                             \
    X(RSQ, "rsq", LANES, "Ff")                                                                     \
    X(SAMPLE, "sample", SAMPLE, "Vpts")                                                            \
    X(SAMPLE_C, "sample_c", SAMPLE, "Vptsf")                                                       \
    X(SAMPLE_C_LZ, "sample_c_lz", SAMPLE, "Vptsf")                                                 \
    X(SAMPLE_L, "sample_l", SAMPLE, "Vptsf")                                                       \
    X(SAMPLE_D, "sample_d", SAMPLE, "Vptsgg")                                                      \
    X(SAMPLE_B, "sample_b", SAMPLE, "Vptsf")                                                       \
    X(SQRT, "sqrt", LANES, "Ff")                                                                   \
    X(SWITCH, "switch", FLOW, "b")                                                                 \
    X(SINCOS, "sincos", LANES, "FFf")                                                              \
    X(UDIV, "udiv", LANES, "UUuu")                                                                 \
    X(ULT, "ult", LANES, "Buu")                                                                    \
    X(UGE, "uge", LANES, "Buu")                                                                    \
    X(UMUL, "umul", LANES, "UUuu")                                                                 \
    X(UMAD, "umad", LANES, "Uuuu")                                                                 \
    X(UMAX, "umax", LANES, "Uuu")                                                                  \
    X(UMIN, "umin", LANES, "Uuu")                                                                  \
    X(USHR, "ushr", LANES, "Uuk")                                                                  \
    X(UTOF, "utof", LANES, "Fu")                                                                   \
    X(XOR, "xor", LANES, "Nbb")                                                                    \
    X(DCL_RESOURCE, "dcl_resource", DECLARATION, "rw")                                             \
    X(DCL_CONSTANTBUFFER, "dcl_constantbuffer", DECLARATION, "r")                                  \
    X(DCL_SAMPLER, "dcl_sampler", DECLARATION, "r")                                                \
    X(DCL_INDEXRANGE, "dcl_indexrange", DECLARATION, "rw")                                         \
    X(DCL_OUTPUTTOPOLOGY, "dcl_outputtopology", DECLARATION, "")                                   \
    X(DCL_INPUTPRIMITIVE, "dcl_inputprimitive", DECLARATION, "")                                   \
    X(DCL_MAXOUT, "dcl_maxout", DECLARATION, "w")                                                  \
    X(DCL_INPUT, "dcl_input", DECLARATION, "r")                                                    \
    X(DCL_INPUT_SGV, "dcl_input_sgv", DECLARATION, "rw")                                           \
    X(DCL_INPUT_SIV, "dcl_input_siv", DECLARATION, "rw")                                           \
    X(DCL_INPUT_PS, "dcl_input_ps", DECLARATION, "r")                                              \
    X(DCL_INPUT_PS_SGV, "dcl_input_ps_sgv", DECLARATION, "rw")                                     \
    X(DCL_INPUT_PS_SIV, "dcl_input_ps_siv", DECLARATION, "rw")                                     \
    X(DCL_OUTPUT, "dcl_output", DECLARATION, "r")                                                  \
    X(DCL_OUTPUT_SGV, "dcl_output_sgv", DECLARATION, "rw")                                         \
    X(DCL_OUTPUT_SIV, "dcl_output_siv", DECLARATION, "rw")                                         \
    X(DCL_TEMPS, "dcl_temps", DECLARATION, "w")                                                    \
    X(DCL_INDEXABLETEMP, "dcl_indexableTemp", DECLARATION, "www")                                  \
    X(DCL_GLOBALFLAGS, "dcl_globalFlags", DECLARATION, "")                                         \
    X(RESERVED_10_0, "reserved_10_0", RESERVED, "")                                                \
    X(LOD, "lod", LOD, "Fpts")                                                                     \
    X(GATHER4, "gather4", SAMPLE, "Vpts")                                                          \
    X(SAMPLEPOS, "samplepos", POSITION, "Ftu")                                                     \
    X(SAMPLEINFO, "sampleinfo", TEXTURE, "Vt")                                                     \
    X(RESERVED_10_1, "reserved_10_1", RESERVED, "")                                                \
    X(HS_DECLS, "hs_decls", STAGE, "")                                                             \
    X(HS_CONTROL_POINT_PHASE, "hs_control_point_phase", STAGE, "")                                 \
    X(HS_FORK_PHASE, "hs_fork_phase", STAGE, "")                                                   \
    X(HS_JOIN_PHASE, "hs_join_phase", STAGE, "")                                                   \
    X(EMIT_STREAM, "emit_stream", STAGE, "r")                                                      \
    X(CUT_STREAM, "cut_stream", STAGE, "r")                                                        \
    X(EMIT_THEN_CUT_STREAM, "emit_then_cut_stream", STAGE, "r")                                    \
    X(FCALL, "fcall", INTERFACE, "wr")                                                             \
    X(BUFINFO, "bufinfo", MEMORY, "Ut")                                                            \
    X(DERIV_RTX_COARSE, "deriv_rtx_coarse", DERIVATIVE, "Ff")                                      \
    X(DERIV_RTX_FINE, "deriv_rtx_fine", DERIVATIVE, "Ff")                                          \
    X(DERIV_RTY_COARSE, "deriv_rty_coarse", DERIVATIVE, "Ff")                                      \
    X(DERIV_RTY_FINE, "deriv_rty_fine", DERIVATIVE, "Ff")                                          \
    X(GATHER4_C, "gather4_c", SAMPLE, "Vptsf")                                                     \
    X(GATHER4_PO, "gather4_po", SAMPLE, "Vpots")                                                   \
    X(GATHER4_PO_C, "gather4_po_c", SAMPLE, "Vpotsf")                                              \
    X(RCP, "rcp", LANES, "Ff")                                                                     \
    X(F32TOF16, "f32tof16", LANES, "Uf")                                                           \
    X(F16TOF32, "f16tof32", LANES, "Fk")                                                           \
    X(UADDC, "uaddc", LANES, "UUuu")                                                               \
    X(USUBB, "usubb", LANES, "UUuu")                                                               \
    X(COUNTBITS, "countbits", LANES, "Uu")                                                         \
    X(FIRSTBIT_HI, "firstbit_hi", LANES, "Uu")                                                     \
    X(FIRSTBIT_LO, "firstbit_lo", LANES, "Uu")                                                     \
    X(FIRSTBIT_SHI, "firstbit_shi", LANES, "Ui")                                                   \
    X(UBFE, "ubfe", LANES, "Uuuu")                                                                 \
    X(IBFE, "ibfe", LANES, "Iuui")                                                                 \
    X(BFI, "bfi", LANES, "Nuubb")                                                                  \
    X(BFREV, "bfrev", LANES, "Uu")                                                                 \
    X(SWAPC, "swapc", LANES, "XXcxx")                                                              \
    X(DCL_STREAM, "dcl_stream", DECLARATION, "r")                                                  \
    X(DCL_FUNCTION_BODY, "dcl_function_body", DECLARATION, "w")                                    \
    X(DCL_FUNCTION_TABLE, "dcl_function_table", DECLARATION, "ww*")                                \
    X(DCL_INTERFACE, "dcl_interface", DECLARATION, "www*")                                         \
    X(DCL_INPUT_CONTROL_POINT_COUNT, "dcl_input_control_point_count", DECLARATION, "")             \
    X(DCL_OUTPUT_CONTROL_POINT_COUNT, "dcl_output_control_point_count", DECLARATION, "")           \
    X(DCL_TESSELLATOR_DOMAIN, "dcl_tessellator_domain", DECLARATION, "")                           \
    X(DCL_TESSELLATOR_PARTITIONING, "dcl_tessellator_partitioning", DECLARATION, "")               \
    X(DCL_TESSELLATOR_OUTPUT_PRIMITIVE, "dcl_tessellator_output_primitive", DECLARATION, "")       \
    X(DCL_HS_MAX_TESSFACTOR, "dcl_hs_max_tessfactor", DECLARATION, "w")                            \
    X(DCL_HS_FORK_PHASE_INSTANCE_COUNT, "dcl_hs_fork_phase_instance_count", DECLARATION, "w")      \
    X(DCL_HS_JOIN_PHASE_INSTANCE_COUNT, "dcl_hs_join_phase_instance_count", DECLARATION, "w")      \
    X(DCL_THREAD_GROUP, "dcl_thread_group", DECLARATION, "www")                                    \
    X(DCL_UAV_TYPED, "dcl_uav_typed", DECLARATION, "rw")                                           \
    X(DCL_UAV_RAW, "dcl_uav_raw", DECLARATION, "r")                                                \
    X(DCL_UAV_STRUCTURED, "dcl_uav_structured", DECLARATION, "rw")                                 \
    X(DCL_TGSM_RAW, "dcl_tgsm_raw", DECLARATION, "rw")                                             \
    X(DCL_TGSM_STRUCTURED, "dcl_tgsm_structured", DECLARATION, "rww")                              \
    X(DCL_RESOURCE_RAW, "dcl_resource_raw", DECLARATION, "r")                                      \
    X(DCL_RESOURCE_STRUCTURED, "dcl_resource_structured", DECLARATION, "rw")                       \
    X(LD_UAV_TYPED, "ld_uav_typed", TEXTURE, "Vat")                                                \
    X(STORE_UAV_TYPED, "store_uav_typed", TEXTURE, "Mav")                                          \
    X(LD_RAW, "ld_raw", MEMORY, "Xut")                                                             \
    X(STORE_RAW, "store_raw", MEMORY, "Muv")                                                       \
    X(LD_STRUCTURED, "ld_structured", MEMORY, "Xuut")                                              \
    X(STORE_STRUCTURED, "store_structured", MEMORY, "Muuv")                                        \
    X(ATOMIC_AND, "atomic_and", ATOMIC, "Mau")                                                     \
    X(ATOMIC_OR, "atomic_or", ATOMIC, "Mau")                                                       \
    X(ATOMIC_XOR, "atomic_xor", ATOMIC, "Mau")                                                     \
    X(ATOMIC_CMP_STORE, "atomic_cmp_store", ATOMIC, "Makk")                                        \
    X(ATOMIC_IADD, "atomic_iadd", ATOMIC, "Mak")                                                   \
    X(ATOMIC_IMAX, "atomic_imax", ATOMIC, "Mai")                                                   \
    X(ATOMIC_IMIN, "atomic_imin", ATOMIC, "Mai")                                                   \
    X(ATOMIC_UMAX, "atomic_umax", ATOMIC, "Mau")                                                   \
    X(ATOMIC_UMIN, "atomic_umin", ATOMIC, "Mau")                                                   \
    X(IMM_ATOMIC_ALLOC, "imm_atomic_alloc", ATOMIC, "UM")                                          \
    X(IMM_ATOMIC_CONSUME, "imm_atomic_consume", ATOMIC, "UM")                                      \
    X(IMM_ATOMIC_IADD, "imm_atomic_iadd", ATOMIC, "UMak")                                          \
    X(IMM_ATOMIC_AND, "imm_atomic_and", ATOMIC, "UMau")                                            \
    X(IMM_ATOMIC_OR, "imm_atomic_or", ATOMIC, "UMau")                                              \
    X(IMM_ATOMIC_XOR, "imm_atomic_xor", ATOMIC, "UMau")                                            \
    X(IMM_ATOMIC_EXCH, "imm_atomic_exch", ATOMIC, "UMak")                                          \
    X(IMM_ATOMIC_CMP_EXCH, "imm_atomic_cmp_exch", ATOMIC, "UMakk")                                 \
    X(IMM_ATOMIC_IMAX, "imm_atomic_imax", ATOMIC, "IMai")                                          \
    X(IMM_ATOMIC_IMIN, "imm_atomic_imin", ATOMIC, "IMai")                                          \
    X(IMM_ATOMIC_UMAX, "imm_atomic_umax", ATOMIC, "UMau")                                          \
    X(IMM_ATOMIC_UMIN, "imm_atomic_umin", ATOMIC, "UMau")                                          \
    X(SYNC, "sync", FLOW, "")                                                                      \
    X(DADD, "dadd", DOUBLE, "Fff")                                                                 \
    X(DMAX, "dmax", DOUBLE, "Fff")                                                                 \
    X(DMIN, "dmin", DOUBLE, "Fff")                                                                 \
    X(DMUL, "dmul", DOUBLE, "Fff")                                                                 \
    X(DEQ, "deq", DOUBLE, "Bff")                                                                   \
    X(DGE, "dge", DOUBLE, "Bff")                                                                   \
    X(DLT, "dlt", DOUBLE, "Bff")                                                                   \
    X(DNE, "dne", DOUBLE, "Bff")                                                                   \
    X(DMOV, "dmov", DOUBLE, "Ff")                                                                  \
    X(DMOVC, "dmovc", DOUBLE, "Fcff")                                                              \
    X(DTOF, "dtof", DOUBLE, "Ff")                                                                  \
    X(FTOD, "ftod", DOUBLE, "Ff")                                                                  \
    X(EVAL_SNAPPED, "eval_snapped", EVALUATE, "Ffi")                                               \
    X(EVAL_SAMPLE_INDEX, "eval_sample_index", EVALUATE, "Ffi")                                     \
    X(EVAL_CENTROID, "eval_centroid", EVALUATE, "Ff")                                              \
    X(DCL_GSINSTANCES, "dcl_gsinstances", DECLARATION, "w")                                        \
    X(ABORT, "abort", DEBUG, "")                                                                   \
    X(DEBUG_BREAK, "debug_break", DEBUG, "")                                                       \
    X(RESERVED_11_0, "reserved_11_0", RESERVED, "")                                                \
    X(DDIV, "ddiv", DOUBLE, "Fff")                                                                 \
    X(DFMA, "dfma", DOUBLE, "Ffff")                                                                \
    X(DRCP, "drcp", DOUBLE, "Ff")                                                                  \
    X(MSAD, "msad", LANES, "Uuuu")                                                                 \
    X(DTOI, "dtoi", DOUBLE, "If")                                                                  \
    X(DTOU, "dtou", DOUBLE, "Uf")                                                                  \
    X(ITOD, "itod", DOUBLE, "Fi")                                                                  \
    X(UTOD, "utod", DOUBLE, "Fu")                                                                  \
    X(RESERVED_11_1, "reserved_11_1", RESERVED, "")                                                \
    X(GATHER4_S, "gather4_s", FEEDBACK, "VUpts")                                                   \
    X(GATHER4_C_S, "gather4_c_s", FEEDBACK, "VUptsf")                                              \
    X(GATHER4_PO_S, "gather4_po_s", FEEDBACK, "VUpots")                                            \
    X(GATHER4_PO_C_S, "gather4_po_c_s", FEEDBACK, "VUpotsf")                                       \
    X(LD_S, "ld_s", FEEDBACK, "VUat")                                                              \
    X(LDMS_S, "ldms_s", FEEDBACK, "VUatk")                                                         \
    X(LD_UAV_TYPED_S, "ld_uav_typed_s", FEEDBACK, "VUat")                                          \
    X(LD_RAW_S, "ld_raw_s", FEEDBACK, "XUut")                                                      \
    X(LD_STRUCTURED_S, "ld_structured_s", FEEDBACK, "XUuut")                                       \
    X(SAMPLE_L_S, "sample_l_s", FEEDBACK, "VUptsf")                                                \
    X(SAMPLE_C_LZ_S, "sample_c_lz_s", FEEDBACK, "VUptsf")                                          \
    X(SAMPLE_CL_S, "sample_cl_s", FEEDBACK, "VUptsf")                                              \
    X(SAMPLE_B_CL_S, "sample_b_cl_s", FEEDBACK, "VUptsff")                                         \
    X(SAMPLE_D_CL_S, "sample_d_cl_s", FEEDBACK, "VUptsggf")                                        \
    X(SAMPLE_C_CL_S, "sample_c_cl_s", FEEDBACK, "VUptsff")                                         \
    X(CHECK_ACCESS_FULLY_MAPPED, "check_access_fully_mapped", FEEDBACK, "Bu")

#define WF_DX_ENUMERATOR(id, name, kind, operands) OP_##id,
typedef enum wf_dx_opcode {
    WF_DX_OPCODES(WF_DX_ENUMERATOR) OPCODE_COUNT
} wf_dx_opcode;
#undef WF_DX_ENUMERATOR

typedef enum wf_dx_kind {
    KIND_LANES,      /* each lane of the result comes from the same lane of the sources */
    KIND_DERIVATIVE, /* the same, with the neighbouring pixels */
    KIND_DOT,
    KIND_FLOW,
    KIND_SAMPLE,  /* reads a texture through a sampler */
    KIND_TEXTURE, /* loads from, stores to or measures a typed resource */
    KIND_MEMORY,  /* the same for raw and structured memory */
    KIND_ATOMIC,
    KIND_DECLARATION,
    KIND_RESERVED,
    /* WebGPU has nothing for the rest. */
    KIND_STAGE,
    KIND_DOUBLE,
    KIND_INTERFACE,
    KIND_FEEDBACK,
    KIND_LOD,
    KIND_POSITION,
    KIND_EVALUATE,
    KIND_DEBUG,
    KIND_COUNT
} wf_dx_kind;

typedef struct wf_dx_opcode_info {
    const char *name;
    wf_dx_kind kind;
    const char *operands;
} wf_dx_opcode_info;

extern const wf_dx_opcode_info wf_dx_opcodes[OPCODE_COUNT];

#endif
