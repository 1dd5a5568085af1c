/* A model of small_models.py with its session. */
#ifndef TESTS_ONNX_OPENED_H
#define TESTS_ONNX_OPENED_H

#include "support/support.h"
#include "weft/io.h"

typedef struct opened {
    weft_onnx *onnx;
    weft_onnx_session *session;
} opened;

static inline opened open_model(weft_device *device, const char *path, int most_plans) {
    opened self;
    assert_ok(weft_onnx_load(path, &self.onnx));
    assert_ok(weft_onnx_session_create(self.onnx, device, &(weft_onnx_session_options){most_plans},
                                       &self.session));
    return self;
}

static inline void close_model(opened *self) {
    weft_onnx_session_destroy(self->session);
    weft_onnx_close(self->onnx);
}

#endif
