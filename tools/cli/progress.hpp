// The bar that follows a download, on standard error.
#pragma once

#include "tenon/tenon.hpp"

namespace tenon::cli {

/// Does nothing unless standard error is a terminal.
void show_progress(Options& options);
/// Makes way for a message.
void erase_progress();

}  // namespace tenon::cli
