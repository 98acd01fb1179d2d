// What the probe sends to its parent. First comes the greeting. For a library, a record follows.
// For a device, the child starts the backend, and sends the device's identity (empty if there is
// none), a zero byte and a record.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/runtime/plugin.hpp"

namespace tenon {

/// Sent before the library is touched, which tells a crash from a probe that never started.
inline constexpr std::string_view kProbeGreeting = "tenon-probe " TENON_VERSION "\n";
/// How long a brief record holds.
inline constexpr int64_t kBriefMinutes = 5;

struct Verdict {
  /// Empty for a good plugin.
  std::string refusal;
  Manifest manifest = {};
};

/// A verdict as it travels through the pipe and rests in the cache.
struct ProbeRecord {
  enum Life {
    kLasting,  // it depends on the file, or on the device and its driver
    kBrief,    // a crash or a hang: costly to repeat, but perhaps the fault of a driver or of load
    kNotKept,  // cheap to repeat, and the user may be installing what is missing right now
  };

  Verdict verdict;
  Life life = kLasting;
  /// What the verdict holds for.
  std::string conditions = {};
  int64_t time = 0;
  int64_t timeout_ms = 0;
};

std::string record_text(const ProbeRecord& record);
/// Nothing if the text is damaged or cut short.
std::optional<ProbeRecord> parse_record(std::string_view text);

/// `subject` is what the user can change to have it tried again at once.
ProbeRecord brief_refusal(const std::string& reason, const char* subject);

}  // namespace tenon
