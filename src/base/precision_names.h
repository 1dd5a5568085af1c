/* The values of weft_precision by name, in their order, as flags and checkpoints spell them. */
#ifndef WF_BASE_PRECISION_NAMES_H
#define WF_BASE_PRECISION_NAMES_H

#define WF_PRECISION_NAMES {"f32", "mixed", "int8", "mixed-f16"}

#endif
