#pragma once

namespace tenon::cli {

/// The most memory that this process has had resident.
double peak_resident_bytes();

}  // namespace tenon::cli
