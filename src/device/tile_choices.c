#include "device/tile_choices.h"

#include <string.h>

#include "base/error.h"
#include "device/device.h"

wf_tuning *wf_find_tuning(const wf_tunings *tunings, uint64_t key) {
    for (int i = 0; tunings && i < tunings->known.count; i++)
        if (tunings->known.items[i].key == key)
            return &tunings->known.items[i];
    return NULL;
}

weft_status wf_keep_tuning(wf_tunings *tunings, wf_tuning tuning) {
    tuning.kernel = wf_arena_copy(&tunings->arena, tuning.kernel, strlen(tuning.kernel) + 1);
    tuning.tile = wf_arena_copy(&tunings->arena, tuning.tile, strlen(tuning.tile) + 1);
    if (!tuning.kernel || !tuning.tile)
        return wf_fail_memory();
    wf_tuning *earlier = wf_find_tuning(tunings, tuning.key);
    if (earlier)
        *earlier = tuning;
    return earlier || WF_PUSH(&tunings->arena, &tunings->known, tuning) ? WEFT_OK
                                                                        : wf_fail_memory();
}

weft_status weft_device_tune(weft_device *device,
                             void (*visit)(const weft_tuning *tuning, void *user), void *user) {
    WF_REQUIRE(device);
    if (!(device->info.features & WEFT_FEATURE_TIMESTAMPS))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "tuning needs the feature timestamp-query, which this device lacks");
    wf_tunings *tunings = &device->tunings;
    tunings->is_tuning = true;
    tunings->visit = visit;
    tunings->user = user;
    for (int i = 0; i < tunings->known.count; i++)
        tunings->known.items[i].is_fresh = false;
    return WEFT_OK;
}

int weft_tunings_count(const weft_device *device) {
    return device ? device->tunings.known.count : 0;
}
