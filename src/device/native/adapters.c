/* Ranking the adapters of all backends, and opening the one that suits. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "device/native/adapters.h"
#include "device/native/system.h"
#include "device/process_limits.h"
#include "device/target.h"

/* Lavapipe 22.3 ends a loop in silence after 65,535 rounds. This is the first version that is
 * known not to. */
enum {
    FIRST_GOOD_LAVAPIPE = 26
};

/* In order of preference. */
static const struct {
    weft_backend id;
    const wf_backend_table *table;
} backends[] = {
    {WEFT_BACKEND_VULKAN, &wf_vulkan_table},
#ifndef WF_WITHOUT_WEBGPU
    {WEFT_BACKEND_WEBGPU, &wf_webgpu_table},
#endif
    {WEFT_BACKEND_CPU, &wf_cpu_table},
};

#define BACKEND_COUNT WF_COUNT(backends)

/* Lower is better. */
typedef enum rank {
    WANTED_GPU,
    OTHER_GPU,
    UNKNOWN,
    CPU,
    IMITATION, /* of a GPU, on the CPU */
    UNUSABLE,
    NOT_NAMED
} rank;

void wf_refuse_if_faulty(weft_device_info *info) {
    static const char mesa[] = "Mesa ";
    const char *version = strstr(info->driver, mesa);
    if (strstr(info->name, "llvmpipe") && version &&
        strtol(version + strlen(mesa), NULL, 10) < FIRST_GOOD_LAVAPIPE)
        info->unusable = "lavapipe before Mesa 26 may end long loops early";
}

static bool contains_in_any_case(const char *text, const char *part) {
    for (; *text; text++) {
        size_t i = 0;
        while (part[i] && tolower((unsigned char)text[i]) == tolower((unsigned char)part[i]))
            i++;
        if (!part[i])
            return true;
    }
    return false;
}

static bool is_named(const weft_device_info *info, const char *name) {
    if (strcmp(name, WF_ANY_WGSL) == 0)
        return info->backend_id != WEFT_BACKEND_CPU;
    /* Mesa's CPU driver is known as lavapipe, but calls its adapter llvmpipe. */
    return contains_in_any_case(info->name, name) ||
           (strstr(info->name, "llvmpipe") && contains_in_any_case("lavapipe", name));
}

static rank rank_of(const wf_adapter *adapter, const weft_device_options *options) {
    const weft_device_info *info = &adapter->description.info;
    if (options->name && !is_named(info, options->name))
        return NOT_NAMED;
    if (info->unusable)
        return UNUSABLE;
    if (info->kind == WEFT_DEVICE_CPU)
        return wf_imitates_a_gpu(info) ? IMITATION : CPU;
    if (info->kind == WEFT_DEVICE_UNKNOWN)
        return UNKNOWN;
    bool is_wanted = (info->kind == WEFT_DEVICE_INTEGRATED) == (options->power == WEFT_LOW_POWER);
    return is_wanted ? WANTED_GPU : OTHER_GPU;
}

static weft_status survey(wf_survey all[BACKEND_COUNT], size_t backend) {
    weft_status status = backends[backend].table->survey(&all[backend]);
    wf_keep_drivers();
    for (size_t i = 0; i < all[backend].count; i++)
        wf_refuse_if_faulty(&all[backend].adapters[i].description.info);
    return status;
}

static void end_surveys(wf_survey all[BACKEND_COUNT]) {
    for (size_t backend = 0; backend < BACKEND_COUNT; backend++)
        backends[backend].table->end_survey(&all[backend]);
}

weft_status weft_list_adapters(void (*visit)(const weft_device_info *info, void *user),
                               void *user) {
    WF_REQUIRE(visit);
    wf_survey all[BACKEND_COUNT] = {0};
    weft_status status = WEFT_OK;
    for (size_t backend = 0; backend < BACKEND_COUNT && status == WEFT_OK; backend++)
        status = survey(all, backend);
    for (rank next = WANTED_GPU; next <= UNUSABLE && status == WEFT_OK; next++)
        for (const wf_survey *found = all; found < all + BACKEND_COUNT; found++)
            for (size_t i = 0; i < found->count; i++)
                if (rank_of(&found->adapters[i], &(weft_device_options){0}) == next)
                    visit(&found->adapters[i].description.info, user);
    end_surveys(all);
    return status;
}

static bool has_refused(const wf_survey all[BACKEND_COUNT], bool only_gpus) {
    for (const wf_survey *found = all; found < all + BACKEND_COUNT; found++) {
        for (size_t i = 0; i < found->count; i++) {
            const weft_device_info *info = &found->adapters[i].description.info;
            if (info->unusable && !(only_gpus && info->kind == WEFT_DEVICE_CPU))
                return true;
        }
    }
    return false;
}

static weft_status fail_no_adapter(const wf_survey all[BACKEND_COUNT],
                                   const weft_device_options *options) {
    wf_text list = {0};
    for (const wf_survey *found = all; found < all + BACKEND_COUNT; found++) {
        for (size_t i = 0; i < found->count; i++) {
            const weft_device_info *info = &found->adapters[i].description.info;
            wf_text_printf(&list, "%s%s on %s", list.length > 0 ? "; " : "", info->name,
                           weft_backend_name(info->backend_id));
            if (info->unusable)
                wf_text_printf(&list, " (refused: %s)", info->unusable);
        }
    }
    bool wants_wgsl = !options->name || strcmp(options->name, WF_ANY_WGSL) == 0;
    if (wants_wgsl && !has_refused(all, false))
        wf_set_error(
            "no adapter was found that runs WGSL: install a GPU's driver, or " WF_GET_LAVAPIPE);
    else if (!wants_wgsl)
        wf_set_error("no usable adapter is named \"%s\"; found: %s", options->name, list.data);
    else
        wf_set_error("no adapter is usable, unless you ask for the backend cpu; found: %s",
                     list.data);
    wf_text_free(&list);
    return WEFT_ERROR_NO_DEVICE;
}

/* Of the adapters that suit best, the one whose turn it is; NULL if there are none. */
static const wf_adapter *best_of(const wf_survey *found, const weft_device_options *options) {
    for (rank wanted = WANTED_GPU; wanted < UNUSABLE; wanted++) {
        unsigned equals = 0;
        for (size_t i = 0; i < found->count; i++)
            equals += rank_of(&found->adapters[i], options) == wanted;
        for (unsigned i = 0, seen = 0; equals > 0; i++)
            if (rank_of(&found->adapters[i], options) == wanted && seen++ == options->turn % equals)
                return &found->adapters[i];
    }
    return NULL;
}

static weft_status open_best(wf_survey all[BACKEND_COUNT], const weft_device_options *options,
                             wf_backend **result) {
    const wf_adapter *best = NULL;
    size_t chosen = 0;
    /* A survey takes a few tenths of a second, so the first backend with a GPU ends the search. */
    for (size_t i = 0; i < BACKEND_COUNT && !(best && rank_of(best, options) <= OTHER_GPU); i++) {
        if (options->backend != WEFT_BACKEND_DEFAULT && options->backend != backends[i].id)
            continue;
        WF_TRY(survey(all, i));
        const wf_adapter *own = best_of(&all[i], options);
        if (own && (!best || rank_of(own, options) < rank_of(best, options))) {
            best = own;
            chosen = i;
        }
    }
    /* The CPU stands in where there is no GPU, and not for one that cannot be used. */
    if (!best || (rank_of(best, options) == CPU && !options->name && has_refused(all, true)))
        return fail_no_adapter(all, options);
    if (wf_imitates_a_gpu(&best->description.info))
        WF_TRY(wf_check_file_size(0));
    void *self;
    WF_TRY(backends[chosen].table->open(&all[chosen], best, options, &self));
    return wf_backend_create(backends[chosen].table, self, result);
}

weft_status wf_backend_open(const weft_device_options *options, wf_backend **result) {
#ifdef WF_WITHOUT_WEBGPU
    if (options->backend == WEFT_BACKEND_WEBGPU)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "this Weft was built without the backend webgpu; use vulkan or cpu");
#endif
    wf_survey all[BACKEND_COUNT] = {0};
    weft_status status = open_best(all, options, result);
    end_surveys(all);
    return status;
}
