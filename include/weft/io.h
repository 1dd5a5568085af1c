/* libweft_io: all that takes a path. A failure's message names the file.
 *
 * Threads may share the native host and an open corpus, and may download the same file at once. A
 * run belongs with its device, and like an image file to one thread at a time. Two threads must not
 * store to one path at once, nor change the environment while another is in these functions. */
#ifndef WEFT_IO_H
#define WEFT_IO_H

#include "weft/embed.h"
#include "weft/gguf.h"
#include "weft/lm.h"
#include "weft/ocr.h"
#include "weft/onnx.h"
#include "weft/tune.h"

WEFT_BEGIN_DECLS

/* The host for native programs. */
WEFT_API const weft_host *weft_native_host(void);

/* Each maps a file into memory and opens it. While it is open, the file may be replaced by a rename
 * but not cut or overwritten in place. */
WEFT_API weft_status weft_safetensors_load(const char *path, weft_safetensors **file);
WEFT_API weft_status weft_gguf_load(const char *path, weft_gguf **file);
WEFT_API weft_status weft_npy_load(const char *path, weft_npy **file);

/* The same for a model, whose external data must be in its folder or below it. */
WEFT_API weft_status weft_onnx_load(const char *path, weft_onnx **onnx);

/* Each writes under a temporary name and then renames the file, so that after a failure or a crash
 * `path` holds what it held before. */
WEFT_API weft_status weft_safetensors_store(const weft_safetensors_contents *contents,
                                            const char *path);
WEFT_API weft_status weft_npy_store(const weft_stored_tensor *tensor,
                                    const weft_npy_options *options, const char *path);
WEFT_API weft_status weft_checkpoint_store(weft_model *model,
                                           const weft_checkpoint_options *options,
                                           const char *path);

/* From now on `on_read` hears of each file that this thread's calls are about to read, so that a
 * program can refuse to write over its inputs. Its failure is that of the call. NULL ends this. */
WEFT_API void weft_watch_reads(weft_status (*on_read)(const char *path, void *user), void *user);

/* The cache of tunings is in $WEFT_CACHE, or else in weft/ of $XDG_CACHE_HOME or ~/.cache. Loading
 * adds those of this adapter, driver and WebGPU library, if there are any; after a failure the
 * device works as before. Storing replaces them with the device's, so load first. */
WEFT_API weft_status weft_tunings_load(weft_device *device);
WEFT_API weft_status weft_tunings_store(weft_device *device);

/* For weft_device_options.pipelines: the folder `pipelines` of the same cache. An entry that has
 * not been used for 30 days goes. */
WEFT_API const weft_pipeline_store *weft_pipeline_cache(void);

/* ---- Language models in folders ---- */

typedef enum weft_lm_weights {
    WEFT_LM_WEIGHTS_DEFAULT, /* the latest, unless validation has become worse: then the best */
    WEFT_LM_WEIGHTS_LATEST,
    WEFT_LM_WEIGHTS_BEST
} weft_lm_weights;

typedef struct weft_lm_load_options {
    weft_lm_weights weights;
    weft_lm_progress *progress; /* optional; receives how far the loaded weights were trained */
    /* Optional. Called while a file arrives; `total` is 0 until its bytes are known. */
    void (*on_download)(const char *file, int64_t done, int64_t total, void *user);
    void *user;
    const char *quantize; /* as in weft_lm_import_options */
    const char *base;     /* where the base of a LoRA run is, if it has moved */
    /* Optional. Sees the config of a model that Transformers saved, before its weights are
     * downloaded or read, unless it comes with an adapter. Its failure is that of the load. */
    weft_status (*check_config)(const weft_lm_config *config, void *check_user);
    void *check_user;
} weft_lm_load_options;

/* Loads a decoder and its tokenizer. `model` is the folder of a run, one that Transformers saved,
 * or else a name on the Hugging Face hub, "owner/name" or "owner/name@revision", whose files are
 * downloaded once. An adapter among a published model's files is attached. A run of LoRA loads its
 * base too, and refuses one that has changed.
 *
 * It may also be a GGUF file, any part of a split one, or one on the hub: "owner/name:Q4_K_M" or
 * "owner/name:file.gguf". The tokenizer is NULL if such a file has none. */
WEFT_API weft_status weft_lm_load(weft_device *device, const char *model,
                                  const weft_lm_load_options *options, weft_lm **lm,
                                  weft_tokenizer **tokenizer);

/* Saves both in a folder that Transformers loads, as weft_lm_export_file writes it. It replaces no
 * file: that is WEFT_ERROR_EXISTS. A failure leaves none of its files. */
WEFT_API weft_status weft_lm_export(weft_lm *lm, const weft_tokenizer *tokenizer,
                                    const char *folder);
WEFT_API weft_status weft_lm_export_with(weft_lm *lm, const weft_tokenizer *tokenizer,
                                         const char *folder, const weft_lm_export_options *options);

/* Save them, or an adapter, as a GGUF file, in one step as weft_checkpoint_store does. */
WEFT_API weft_status weft_lm_store_gguf(weft_lm *lm, const weft_tokenizer *tokenizer,
                                        const weft_gguf_export_options *options, const char *path);
WEFT_API weft_status weft_lm_adapter_store_gguf(weft_lm *lm, const char *name, const char *path);

/* Adds and attaches an adapter that PEFT or Weft saved. `source` is a folder, a name on the hub, or
 * a GGUF file as for weft_lm_load. `name` and `options` may be NULL. */
WEFT_API weft_status weft_lm_adapter_load(weft_lm *lm, const char *name, const char *source,
                                          const weft_lm_load_options *options);

/* Saves an adapter in a folder that PEFT loads, in place of any that is there. `base_model` is
 * where PEFT finds the decoder, or NULL. */
WEFT_API weft_status weft_lm_adapter_store(weft_lm *lm, const char *name, const char *base_model,
                                           const char *folder);

/* Loads a sentence encoder and its tokenizer, from a folder or from the hub. Of the options, only
 * `on_download` and `user` apply. */
WEFT_API weft_status weft_encoder_load(weft_device *device, const char *model,
                                       const weft_lm_load_options *options, weft_encoder **encoder,
                                       weft_tokenizer **tokenizer);

/* ---- Generating as the command does ---- */

/* Mixed on a GPU with tensor cores, and otherwise f32. */
WEFT_API weft_precision weft_default_precision(const weft_device *device);

/* Turns sampling settings as people write them into the library's. In `temperature`, `top_k`,
 * `top_p` and `min_p`, a negative number stands for the model's default, and a zero means zero: a
 * greedy draw, or no cut. */
WEFT_API void weft_lm_settle_sampling(weft_generate_options *options);

/* What the options of a reply point to. It starts zeroed; free `prompt` after the last reply. */
typedef struct weft_lm_reply {
    weft_tokens prompt;
    int32_t end_token;
    size_t dropped; /* the oldest messages, which the prompt leaves out */
} weft_lm_reply;

/* Makes `options` those of the assistant's next message, which starts an empty sequence. The prompt
 * leaves room for their `tokens`, up to half of the context. A last turn that is longer than the
 * context is WEFT_ERROR_LIMIT. */
WEFT_API weft_status weft_lm_prepare_reply(const weft_lm *lm, const weft_tokenizer *tokenizer,
                                           const weft_chat *chat, weft_lm_reply *reply,
                                           weft_generate_options *options);

/* ---- Corpora: files of data as tokens. docs/data.md describes the formats. ---- */

typedef struct weft_corpus weft_corpus;

typedef enum weft_data_format {
    WEFT_DATA_BY_NAME, /* by .csv, .tsv, .json, .jsonl or .ndjson, or as docs/data.md says */
    WEFT_DATA_TEXT,
    WEFT_DATA_CSV,
    WEFT_DATA_TSV,
    WEFT_DATA_JSON /* or JSON Lines */
} weft_data_format;

typedef enum weft_corpus_stage {
    WEFT_CORPUS_LEARNING,
    WEFT_CORPUS_ENCODING,
    WEFT_CORPUS_EXTRACTING /* from documents and archives, which comes first */
} weft_corpus_stage;

typedef struct weft_corpus_progress {
    weft_corpus_stage stage;
    uint64_t done, total; /* bytes, or files while extracting */
} weft_corpus_progress;

typedef struct weft_corpus_options {
    weft_data_format format;
    /* A table's column or a JSON object's key; the default is "text", and in JSON also "messages".
     * A number, from 1, picks a column of a table that has no header. */
    const char *column;
    char separator; /* of a table; the default is the one that its header shows */
    /* A tokenizer.json to use, or how to learn one. With neither, it learns characters. */
    const char *tokenizer_file;
    const weft_tokenizer_options *learn;
    /* Tokens are kept in `weft-tokens` under this folder, and mapped. The default is
     * $WEFT_CACHE, $XDG_CACHE_HOME or ~/.cache for 16 MiB of data or more, and memory for less. */
    const char *cache;
    void (*on_progress)(const weft_corpus_progress *progress, void *user);
    /* Gets each entry of a folder or an archive that is not data, with a reason such as "is empty",
     * and each document that lacks some pages. */
    void (*on_left_out)(const char *path, const char *reason, void *user);
    void *user;
    /* In place of `tokenizer_file` and `learn`. It must outlive the corpus. */
    const weft_tokenizer *tokenizer;
    /* Of the files that have no byte order mark, by a name that iconv knows. The default is UTF-8.
     */
    const char *encoding;
    /* The share of the text, at its end, that BPE does not learn from. A run sets its recipe's. */
    double validation_fraction;
    /* Each JSON record has a "chosen" and a "rejected" answer, and gives those two conversations. A
     * run sets it for DPO. */
    bool preferences;
    /* Nothing is unpacked or extracted: HTML keeps its tags, and what is not text is left out. */
    bool verbatim;
    /* The models that read scans and images, which are otherwise left out. They are loaded for the
     * first such page, on `device`. The default is a run's own device, or else the usual one. */
    const struct weft_ocr_load_options *ocr;
    weft_device *device;
    /* Of a data set on the hub. The defaults are its default subset, and "train". */
    const char *subset, *split;
    /* Optional. Called while a file arrives; `total` is 0 until its bytes are known. */
    void (*on_download)(const char *file, int64_t done, int64_t total, void *user);
} weft_corpus_options;

/* Reads files, folders and archives of them, and data sets on the hub, in order. The data may be
 * larger than memory. A failure names the file and, in a table or in JSON, the line. */
WEFT_API weft_status weft_corpus_open(const char *const *paths, int count,
                                      const weft_corpus_options *options, weft_corpus **corpus);
WEFT_API void weft_corpus_close(weft_corpus *corpus);

typedef struct weft_corpus_info {
    weft_lm_data data;
    const weft_tokenizer *tokenizer;
    int files;
    uint64_t bytes;
    const char *cache_file;       /* NULL if the tokens are in memory */
    bool reused;                  /* the cache had them already */
    int left_out;                 /* the files, in whole or in part */
    const char *const *data_sets; /* that came from the hub, as "owner/name@commit" */
    int data_set_count;
} weft_corpus_info;

/* The tokens and the tokenizer. All of it lasts until the corpus is closed. */
WEFT_API const weft_corpus_info *weft_corpus_describe(const weft_corpus *corpus);

/* Reads the same files with no tokenizer, and hands over each text: a line of plain text that is
 * not blank, or that of a table's row or a JSON record, even if it is blank or null. A NUL follows
 * its `size` bytes. */
WEFT_API weft_status
weft_texts_read(const char *const *paths, int count, const weft_corpus_options *options,
                weft_status (*on_text)(const char *text, size_t size, void *user), void *user);

/* Saves a tokenizer.json, in one step as weft_checkpoint_store does. */
WEFT_API weft_status weft_tokenizer_store(const weft_tokenizer *tokenizer, const char *path);

/* ---- Runs: training that keeps its model, checkpoint and log in a folder ---- */

typedef struct weft_run weft_run;

typedef enum weft_run_mode {
    WEFT_RUN_NEW,      /* WEFT_ERROR_EXISTS if the folder holds a run or a model */
    WEFT_RUN_RESUME,   /* goes on from the folder's checkpoint; with none it is WEFT_RUN_NEW */
    WEFT_RUN_OVERWRITE /* replaces the folder's run, which stays until the new one is first saved */
} weft_run_mode;

typedef struct weft_run_options {
    const char *folder;
    weft_run_mode mode;
    const char *const *files; /* or folders */
    int file_count;
    const weft_lm_config *config; /* its vocabulary is unused: the tokenizer decides */
    const weft_lm_recipe *recipe;
    /* On resuming, the tokenizer is the folder's unless this asks for one. So are the format, the
     * column, the separator and the encoding, and below the base model and the prompt. */
    weft_corpus_options corpus;
    /* A new run trains this decoder, in place of one made from `config`. It must outlive the run,
     * and `corpus` must name its tokenizer. */
    weft_lm *lm;
    /* Where that came from, which a saved adapter tells PEFT. A resumed run of LoRA loads its base
     * from here, if this is set and `lm` is not. */
    const char *base_model;
    /* What samples go on from; with `replies_only` it is the user's message. */
    const char *sample_prompt;
    void (*on_sample)(int64_t step, const char *text, void *user);
    void *user;
    /* Each process of a process group opens, advances and saves the run. All see the folder, and
     * rank 0 alone writes to it. After a failure in one, the caller must end the others. */
    weft_lm_team team;
    weft_lm_choices choose; /* on resuming, only `epochs` and `memory` count */
    void (*on_download)(const char *file, int64_t done, int64_t total, void *user); /* of a base */
} weft_run_options;

typedef struct weft_run_start {
    const weft_lm_config *tuned;     /* that of trained weights to go on from */
    const weft_lm_adapter *attached; /* to those, if any */
    /* With no such weights. The default finishes in minutes on the device, which may be timed. */
    const char *preset;
    /* Optional: the caller's own settings, in a recipe that is otherwise zero. An adapter, DPO,
     * packing and milestones each change the defaults of others. */
    const weft_lm_recipe *asked;
} weft_run_start;

/* The settings that `weft train` gives a new run. Write your own over them afterwards. */
WEFT_API weft_status weft_run_defaults(weft_device *device, const weft_run_start *start,
                                       weft_lm_config *config, weft_lm_recipe *recipe);

/* What it leaves to the trainer, from trained weights or from none. Clear those that you set. */
WEFT_API weft_lm_choices weft_run_choices(bool tunes);

/* The settings of the run in `folder`, to resume it with. If it has no checkpoint they are left as
 * they are, and `found` is false. A published model there is WEFT_ERROR_EXISTS. */
WEFT_API weft_status weft_run_settings(const char *folder, weft_lm_config *config,
                                       weft_lm_recipe *recipe, bool *found);

/* Reads the text, compiles the step and locks the folder. A new run saves its first checkpoint,
 * unless it replaces another. A run never writes over a file of its data. */
WEFT_API weft_status weft_run_open(weft_device *device, const weft_run_options *options,
                                   weft_run **run);

/* The memory that the run would take. It reads the text, and needs the folder only to resume. */
WEFT_API weft_status weft_run_estimate(weft_device *device, const weft_run_options *options,
                                       weft_lm_memory *memory);

/* Does not save. */
WEFT_API void weft_run_close(weft_run *run);

/* The run's data, decoder and trainer, which last until it is closed. */
WEFT_API const weft_corpus *weft_run_corpus(const weft_run *run);
WEFT_API weft_lm *weft_run_lm(weft_run *run);
WEFT_API weft_lm_trainer *weft_run_trainer(weft_run *run);

/* Trains for a fraction of a second, at least one step and at most to step `until`; then waits
 * once, and logs, validates, samples and saves as the recipe asks. A loss that is not finite is
 * WEFT_ERROR_LIMIT, and is never saved. */
WEFT_API weft_status weft_run_advance(weft_run *run, int64_t until, weft_train_report *report);

/* Saves a checkpoint, unless this step has one. */
WEFT_API weft_status weft_run_save(weft_run *run);

/* ---- Images, and reading their text. docs/ocr.md describes the formats. ---- */

typedef struct weft_image_file weft_image_file;

/* Opens a PNG, JPEG, WebP, TIFF or BMP file, which may be a pipe. Its contents tell which it is. */
WEFT_API weft_status weft_image_file_open(const char *path, weft_image_file **file);
WEFT_API void weft_image_file_close(weft_image_file *file);

/* Only a TIFF file has more than one. */
WEFT_API int weft_image_file_pages(const weft_image_file *file);

/* Decodes a page, from 0, as RGBA, and turns it as its EXIF orientation says. One that is past the
 * limits of weft/ocr.h is refused first. The pixels last until the file's next read. */
WEFT_API weft_status weft_image_file_read(weft_image_file *file, int page, weft_pixels *pixels);

typedef struct weft_ocr_load_options {
    /* The PP-OCRv6 models that stand in for those with no path: "tiny", "small", which is the
     * default, or "medium". They are looked for in the cache of downloads. */
    const char *model;
    bool download;    /* fetch them from Hugging Face if they are not there */
    bool no_detector; /* for a reader of single lines */
    /* Each is an ONNX file, or a folder with an inference.onnx. */
    const char *detector, *recognizer, *classifier;
    /* A text file with one entry a line, or a .yml file. The default is in the recognizer's
     * metadata, or else in the inference.yml beside it. */
    const char *dictionary;
    /* Optional. Called while a file arrives; `total` is 0 until its bytes are known. */
    void (*on_download)(const char *file, int64_t done, int64_t total, void *user);
    void *user;
    const weft_ocr_options *reader; /* optional */
} weft_ocr_load_options;

/* Makes a reader that owns its models. It uses the network only with `download`. */
WEFT_API weft_status weft_ocr_load(weft_device *device, const weft_ocr_load_options *options,
                                   weft_ocr **ocr);

typedef enum weft_ocr_task {
    WEFT_OCR_DETECTOR,
    WEFT_OCR_RECOGNIZER
} weft_ocr_task;

/* Opens one of the models that weft_ocr_load would, to trace it into a graph of your own. */
WEFT_API weft_status weft_ocr_load_onnx(const weft_ocr_load_options *options, weft_ocr_task task,
                                        weft_onnx **onnx);

/* Saves the image as a PNG, with each line's box and its number from 1, in one step as
 * weft_checkpoint_store does. */
WEFT_API weft_status weft_ocr_draw(const weft_pixels *image, const weft_ocr_result *result,
                                   const char *path);

WEFT_END_DECLS

#endif
