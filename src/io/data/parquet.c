/* Parquet, through DuckDB. That library is large and so an optional install, so its header may be
 * missing too, and the few functions of its stable C interface are declared here. */
#include <string.h>

#include "io/data/convert.h"
#include "io/data/reader.h"
#include "io/os/library.h"
#include "io/os/path.h"

typedef struct duckdb_result {
    uint64_t counts[3];
    void *pointers[3];
} duckdb_result;

typedef struct duckdb_string {
    uint64_t words[2];
} duckdb_string;

/* An int is 0 for success, and each void pointer is a handle. */
typedef struct duckdb {
    int (*create_config)(void **config);
    int (*set_config)(void *config, const char *name, const char *value);
    void (*destroy_config)(void **config);
    int (*open_ext)(const char *path, void **database, void *config, char **error);
    void (*free)(void *memory);
    void (*close)(void **database);
    int (*connect)(void *database, void **connection);
    void (*disconnect)(void **connection);
    int (*prepare)(void *connection, const char *query, void **statement);
    const char *(*prepare_error)(void *statement);
    int (*bind_varchar)(void *statement, uint64_t number, const char *value);
    int (*execute_prepared_streaming)(void *statement, duckdb_result *result);
    void (*destroy_prepare)(void **statement);
    const char *(*result_error)(duckdb_result *result);
    void (*destroy_result)(duckdb_result *result);
    void *(*fetch_chunk)(duckdb_result result);
    uint64_t (*data_chunk_get_size)(void *chunk);
    void *(*data_chunk_get_vector)(void *chunk, uint64_t column);
    void (*destroy_data_chunk)(void **chunk);
    void *(*vector_get_data)(void *vector);
    uint32_t (*string_t_length)(duckdb_string string);
    const char *(*string_t_data)(duckdb_string *string);
} duckdb;

/* clang-format off */
static const char *const functions[] = {
    "duckdb_create_config", "duckdb_set_config", "duckdb_destroy_config", "duckdb_open_ext",
    "duckdb_free", "duckdb_close", "duckdb_connect", "duckdb_disconnect", "duckdb_prepare",
    "duckdb_prepare_error", "duckdb_bind_varchar", "duckdb_execute_prepared_streaming",
    "duckdb_destroy_prepare", "duckdb_result_error", "duckdb_destroy_result", "duckdb_fetch_chunk",
    "duckdb_data_chunk_get_size", "duckdb_data_chunk_get_vector", "duckdb_destroy_data_chunk",
    "duckdb_vector_get_data", "duckdb_string_t_length", "duckdb_string_t_data", NULL};
/* clang-format on */

/* The path is always a parameter, and a column is chosen by its number, so a query has nothing of
 * the file's in it but the quoted names. */
#define TABLE "read_parquet($1, hive_partitioning = false, binary_as_string = true)"

typedef struct reading {
    duckdb call;
    void *database, *connection;
    const weft_corpus_options *options;
    wf_arena arena;
    const char *pattern; /* that matches the file alone */
    wf_text members;     /* the arguments of json_object */
    int columns;
    bool has_json;
    weft_writer writer;
} reading;

static weft_status load(reading *self) {
    static const wf_library library = {"libduckdb.so", "libduckdb.dylib", "duckdb.dll"};
    weft_status status = wf_library_load(&library, functions, &self->call, "reading Parquet");
    if (status != WEFT_ERROR_UNSUPPORTED)
        return status;
    const char *runtime = wf_runtime_folder(&self->arena);
    return wf_fail(
        status,
        "cannot be read: %s; it is DuckDB's library, which `make parquet` adds to a checkout, and "
        "`make install PARQUET=ON` to an installed Weft; or get it from duckdb.org, and put it %s%s",
        weft_last_error(), runtime ? "in " : "among the system's", runtime ? runtime : "");
}

/* It may neither fetch an extension nor write a file. One thread keeps few rows in memory. */
static weft_status open_database(reading *self, size_t most_memory) {
    const char *const settings[][2] = {
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"temp_directory", ""},
        {"threads", "1"},
        {"memory_limit", wf_format(&self->arena, "%zuMiB", most_memory / (size_t)WF_MIB)}};
    void *config = NULL;
    char *error = NULL;
    bool failed = self->call.create_config(&config);
    for (size_t i = 0; i < WF_COUNT(settings) && !failed; i++)
        failed = self->call.set_config(config, settings[i][0], settings[i][1]);
    failed = failed || self->call.open_ext(NULL, &self->database, config, &error) ||
             self->call.connect(self->database, &self->connection);
    self->call.destroy_config(&config);
    weft_status status = WEFT_OK;
    if (failed)
        status = wf_fail(WEFT_ERROR_UNSUPPORTED, "cannot be read, since DuckDB does not start: %s",
                         error ? error : "it refuses a setting");
    self->call.free(error);
    return status;
}

/* DuckDB takes a path for a pattern, or for an address unless it starts at the root. */
static weft_status make_pattern(reading *self, const char *path) {
    WF_TRY(wf_path_resolve(&self->arena, path, &path));
    self->pattern = "";
    for (size_t size; *path; path += size + (path[size] != '\0')) {
        size = strcspn(path, "*?[");
        self->pattern = wf_format(&self->arena, "%s%.*s", self->pattern, (int)size, path);
        if (path[size])
            self->pattern = wf_format(&self->arena, "%s[%c]", self->pattern, path[size]);
    }
    return self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status fail_query(const char *error) {
    error = error ? error : "";
    int size = (int)strcspn(error, "\n");
    if (strstr(error, "Out of Memory Error"))
        return wf_fail(WEFT_ERROR_LIMIT, "has rows that pass the limit of memory: %.*s", size,
                       error);
    if (strncmp(error, "Catalog Error", strlen("Catalog Error")) == 0)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "cannot be read, since DuckDB lacks Parquet or JSON: %.*s", size, error);
    if (strstr(error, "is encrypted"))
        return wf_fail(WEFT_ERROR_FORMAT, "is encrypted");
    return wf_fail(WEFT_ERROR_FORMAT, "is damaged or cut short: %.*s", size, error);
}

/* The cells of a query's result are strings, and never null. */
static weft_bytes cell_of(const reading *self, void *chunk, uint64_t row, uint64_t column) {
    duckdb_string *strings =
        self->call.vector_get_data(self->call.data_chunk_get_vector(chunk, column));
    return (weft_bytes){self->call.string_t_data(&strings[row]),
                        self->call.string_t_length(strings[row])};
}

typedef weft_status (*row_taker)(reading *self, void *chunk, uint64_t row);

static weft_status take_rows(reading *self, duckdb_result *result, row_taker take) {
    for (void *chunk; (chunk = self->call.fetch_chunk(*result));) {
        weft_status status = WEFT_OK;
        uint64_t rows = self->call.data_chunk_get_size(chunk);
        for (uint64_t row = 0; row < rows && status == WEFT_OK; row++)
            status = take(self, chunk, row);
        self->call.destroy_data_chunk(&chunk);
        WF_TRY(status);
    }
    const char *error = self->call.result_error(result);
    return error ? fail_query(error) : WEFT_OK;
}

static weft_status run(reading *self, const char *query, row_taker take) {
    if (self->arena.failed || self->members.failed)
        return wf_fail_memory();
    void *statement = NULL;
    duckdb_result result = {0};
    weft_status status;
    if (self->call.prepare(self->connection, query, &statement) ||
        self->call.bind_varchar(statement, 1, self->pattern))
        status = fail_query(self->call.prepare_error(statement));
    else if (self->call.execute_prepared_streaming(statement, &result))
        status = fail_query(self->call.result_error(&result));
    else
        status = take_rows(self, &result, take);
    self->call.destroy_result(&result);
    self->call.destroy_prepare(&statement);
    return status;
}

/* A column that no record reads may hold images. Only its name is kept, for messages. */
static weft_status take_column(reading *self, void *chunk, uint64_t row) {
    weft_bytes name = cell_of(self, chunk, row, 0), type = cell_of(self, chunk, row, 1);
    const char *key = wf_format(&self->arena, "%.*s", (int)name.size, (const char *)name.data);
    wf_text_printf(&self->members, "%s'", self->columns++ > 0 ? ", " : "");
    for (const char *letter = key; *letter; letter++)
        wf_text_append(&self->members, *letter == '\'' ? "''" : letter, *letter == '\'' ? 2 : 1);
    if (!wf_record_key_is_read(self->options, key)) {
        wf_text_printf(&self->members, "', NULL");
        return WEFT_OK;
    }
    wf_text_printf(&self->members, "', #%d", self->columns);
    self->has_json |=
        strstr(wf_format(&self->arena, "%.*s", (int)type.size, (const char *)type.data), "JSON") !=
        NULL;
    return WEFT_OK;
}

static weft_status take_line(reading *self, void *chunk, uint64_t row) {
    weft_bytes line = cell_of(self, chunk, row, 0);
    WF_TRY(self->writer.write(line.data, line.size, self->writer.user));
    return self->writer.write("\n", 1, self->writer.user);
}

static weft_status read_file(reading *self, const char *path, size_t most_memory) {
    WF_TRY(load(self));
    WF_TRY(make_pattern(self, path));
    WF_TRY(open_database(self, most_memory));
    WF_TRY(run(self, "DESCRIBE SELECT * FROM " TABLE, take_column));
    const char *query = wf_format(&self->arena, "SELECT json_object(%s) FROM " TABLE,
                                  wf_text_string(&self->members));
    return run(self, query, take_line);
}

weft_status wf_parquet_write(const char *path, const weft_corpus_options *options,
                             size_t most_memory, weft_writer writer, bool *pads) {
    reading self = {.options = options, .writer = writer};
    weft_status status = read_file(&self, path, most_memory);
    *pads = !self.has_json;
    if (self.connection)
        self.call.disconnect(&self.connection);
    if (self.database)
        self.call.close(&self.database);
    wf_text_free(&self.members);
    wf_arena_free(&self.arena);
    return status;
}
