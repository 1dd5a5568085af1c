/* Finding a reader's models: at paths, or in the cache of downloads. */
#include <string.h>

#include "base/size.h"
#include "io/hub/repository.h"
#include "io/load/ocr_settings.h"
#include "io/os/file.h"
#include "weft/io.h"

#define MODEL_FILE "inference.onnx"
#define SETTINGS_FILE "inference.yml"

/* A checksum here overrules the one that a server announces, and is of the file at this commit. */
typedef struct pin {
    const char *commit, *sha256;
} pin;

typedef struct published {
    const char *name;
    pin pins[2]; /* by task */
} published;

static const published sizes[] = {
    {"small",
     {[WEFT_OCR_DETECTOR] = {"28fe5895c24fd108c19eb3e8479f4ab385fbfc62",
                             "d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e"},
      [WEFT_OCR_RECOGNIZER] =
          {"b8f84f0b80c529de40b4fbb3544b84fa7233a513",
           "5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634"}}},
    {"tiny"},
    {"medium"},
};

typedef struct loading {
    weft_ocr_load_options options;
    const published *size;
    wf_arena arena;
    wf_hub_repository repositories[2]; /* by task */
    wf_text dictionary;
    weft_ocr_models models;
} loading;

static weft_status choose_size(loading *job) {
    const char *name = job->options.model ? job->options.model : sizes[0].name;
    for (size_t i = 0; i < WF_COUNT(sizes); i++) {
        job->size = &sizes[i];
        if (strcmp(job->size->name, name) == 0)
            return WEFT_OK;
    }
    return wf_fail(WEFT_ERROR_ARGUMENT, "the model is tiny, small or medium, not \"%s\"", name);
}

static weft_status fetch(loading *job, weft_ocr_task task, const char *name, const char *sha256,
                         const char **path) {
    wf_hub_repository *repository = &job->repositories[task];
    if (!repository->arena) {
        *repository = (wf_hub_repository){&job->arena, !job->options.download,
                                          job->options.on_download, job->options.user};
        if (job->size->pins[task].commit)
            memcpy(repository->commit, job->size->pins[task].commit, WF_COMMIT_DIGITS);
        const char *model = wf_format(&job->arena, "PaddlePaddle/PP-OCRv6_%s_%s_onnx",
                                      job->size->name, task == WEFT_OCR_DETECTOR ? "det" : "rec");
        WF_TRY(job->arena.failed ? wf_fail_memory() : wf_hub_open(repository, model));
    }
    WF_TRY(wf_hub_fetch(repository, &(wf_hub_file){name, sha256}, path));
    return wf_hub_remember(repository);
}

/* Leaves the file's own path in `path`. */
static weft_status open_model(loading *job, const char **path, const weft_onnx **model) {
    if (wf_path_is_folder(*path))
        *path = wf_format(&job->arena, "%s/" MODEL_FILE, *path);
    weft_onnx *opened = NULL;
    weft_status status = job->arena.failed ? wf_fail_memory() : weft_onnx_load(*path, &opened);
    *model = opened;
    return status;
}

/* Opens the model that the options name, or else the published one, and gives its path. */
static weft_status open_for(loading *job, weft_ocr_task task, const char **path,
                            const weft_onnx **model) {
    bool detects = task == WEFT_OCR_DETECTOR;
    *path = detects ? job->options.detector : job->options.recognizer;
    if (!*path)
        WF_TRY(fetch(job, task, MODEL_FILE, job->size->pins[task].sha256, path));
    return open_model(job, path, model);
}

/* Gives NULL if there are none beside the model. */
static weft_status find_settings(loading *job, const char *model, const char **path) {
    *path = wf_format(&job->arena, "%.*s" SETTINGS_FILE, (int)(wf_path_name(model) - model), model);
    if (!wf_path_exists(*path))
        *path = NULL;
    return job->arena.failed ? wf_fail_memory() : WEFT_OK;
}

/* Gives NULL to leave it to the recognizer's metadata. */
static weft_status find_dictionary(loading *job, const char *recognizer, const char **path) {
    *path = job->options.dictionary;
    if (*path || weft_onnx_metadata(job->models.recognizer, "character"))
        return WEFT_OK;
    if (!job->options.recognizer)
        return fetch(job, WEFT_OCR_RECOGNIZER, SETTINGS_FILE, NULL, path);
    return find_settings(job, recognizer, path);
}

static weft_status read_normalization(loading *job, const char *model,
                                      weft_ocr_normalization *normalization) {
    const char *path;
    WF_TRY(find_settings(job, model, &path));
    return path ? wf_normalization_load(path, normalization) : WEFT_OK;
}

static weft_status load_models(loading *job) {
    const char *detector, *recognizer;
    const char *classifier = job->options.classifier, *dictionary;
    WF_TRY(choose_size(job));
    if (classifier) {
        WF_TRY(open_model(job, &classifier, &job->models.classifier));
        job->models.classifier_input.red_first =
            true; /* as all PaddleOCR's classifiers of images */
        WF_TRY(read_normalization(job, classifier, &job->models.classifier_input));
    }
    if (!job->options.no_detector) {
        WF_TRY(open_for(job, WEFT_OCR_DETECTOR, &detector, &job->models.detector));
        if (job->options.detector)
            WF_TRY(read_normalization(job, detector, &job->models.detector_input));
        else
            job->models.detector_input = wf_imagenet_normalization;
    }
    WF_TRY(open_for(job, WEFT_OCR_RECOGNIZER, &recognizer, &job->models.recognizer));
    WF_TRY(find_dictionary(job, recognizer, &dictionary));
    if (dictionary) {
        WF_TRY(wf_dictionary_load(dictionary, &job->dictionary));
        job->models.dictionary = wf_text_string(&job->dictionary);
    }
    return WEFT_OK;
}

static void close_models(const weft_ocr_models *models) {
    weft_onnx_close((weft_onnx *)models->detector);
    weft_onnx_close((weft_onnx *)models->recognizer);
    weft_onnx_close((weft_onnx *)models->classifier);
}

weft_status weft_ocr_load(weft_device *device, const weft_ocr_load_options *options,
                          weft_ocr **ocr) {
    WF_REQUIRE(ocr);
    *ocr = NULL;
    WF_REQUIRE(device);
    loading job = {options ? *options : (weft_ocr_load_options){0}, .models.release = close_models};
    weft_status status = load_models(&job);
    if (status == WEFT_OK)
        status = weft_ocr_create(device, &job.models, job.options.reader, ocr);
    else
        close_models(&job.models);
    wf_text_free(&job.dictionary);
    wf_arena_free(&job.arena);
    return status;
}

weft_status weft_ocr_load_onnx(const weft_ocr_load_options *options, weft_ocr_task task,
                               weft_onnx **onnx) {
    WF_REQUIRE(onnx);
    *onnx = NULL;
    if ((unsigned)task > WEFT_OCR_RECOGNIZER)
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_ocr_load_onnx: task is not a weft_ocr_task");
    loading job = {options ? *options : (weft_ocr_load_options){0}};
    const char *path;
    const weft_onnx *opened = NULL;
    WF_TRY(choose_size(&job));
    weft_status status = open_for(&job, task, &path, &opened);
    *onnx = (weft_onnx *)opened;
    wf_arena_free(&job.arena);
    return status;
}
