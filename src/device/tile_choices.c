#include "device/tile_choices.h"

#include <string.h>

#include "base/error.h"
#include "device/device.h"

wf_tile_choice *wf_find_tile_choice(const wf_tile_choices *tile_choices, uint64_t key) {
    for (int i = 0; tile_choices && i < tile_choices->known.count; i++)
        if (tile_choices->known.items[i].key == key)
            return &tile_choices->known.items[i];
    return NULL;
}

weft_status wf_keep_tile_choice(wf_tile_choices *tile_choices, wf_tile_choice tuning) {
    tuning.kernel = wf_arena_copy(&tile_choices->arena, tuning.kernel, strlen(tuning.kernel) + 1);
    tuning.tile = wf_arena_copy(&tile_choices->arena, tuning.tile, strlen(tuning.tile) + 1);
    if (!tuning.kernel || !tuning.tile)
        return wf_fail_memory();
    wf_tile_choice *earlier = wf_find_tile_choice(tile_choices, tuning.key);
    if (earlier)
        *earlier = tuning;
    return earlier || WF_PUSH(&tile_choices->arena, &tile_choices->known, tuning)
               ? WEFT_OK
               : wf_fail_memory();
}

weft_status weft_device_tune(weft_device *device,
                             void (*visit)(const weft_tuning *tuning, void *user), void *user) {
    WF_REQUIRE(device);
    if (!(device->info.features & WEFT_FEATURE_TIMESTAMPS))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "tuning needs the feature timestamp-query, which this device lacks");
    wf_tile_choices *tile_choices = &device->tile_choices;
    tile_choices->is_tuning = true;
    tile_choices->visit = visit;
    tile_choices->user = user;
    for (int i = 0; i < tile_choices->known.count; i++)
        tile_choices->known.items[i].is_fresh = false;
    return WEFT_OK;
}

int weft_tunings_count(const weft_device *device) {
    return device ? device->tile_choices.known.count : 0;
}
