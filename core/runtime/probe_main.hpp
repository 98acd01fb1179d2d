// The one export of libtenon that is not for applications.
#pragma once

#include "tenon/types.h"

/// All of the probe program. It lives in the library so that a plugin is judged by the very code
/// that will load it. Returns nonzero unless a runtime has started this process.
extern "C" TENON_EXPORT int TENON_CALL tenon_probe_main(const char* library);
