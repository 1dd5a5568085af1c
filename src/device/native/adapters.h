#ifndef WF_DEVICE_NATIVE_ADAPTERS_H
#define WF_DEVICE_NATIVE_ADAPTERS_H

#include "device/table.h"

/* Sets `unusable` if the driver is known to give wrong results. */
void wf_refuse_if_faulty(weft_device_info *info);

#endif
