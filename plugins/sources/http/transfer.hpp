// Brings one file from a server, through as many requests as that takes.
#pragma once

#include <optional>

#include "client.hpp"
#include "manifest.hpp"
#include "partial_file.hpp"
#include "tenon/plugin/source.hpp"

namespace tenon::http {

/// What to ask of the HTTP caches between here and the server.
enum class Intermediaries { kUse, kRevalidate, kBypass };

struct TransferPolicy {
  int64_t retries = 0;
  /// With an older copy at hand, an application that is offline should start at once.
  bool retry_unreachable = true;
  std::optional<Clock::time_point> deadline;
  /// What http.max_mb leaves for this file.
  uint64_t most_bytes = UINT64_MAX;
  Intermediaries intermediaries = Intermediaries::kUse;
};

enum class Outcome {
  kReceived,
  kPerhapsCutShort,  ///< Received, but nothing says where the file should end.
  kUnchanged,
  kAbsent,
};

/// `known` may be null; if the server's file is the same, it is not sent again. Only an optional
/// file is ever absent.
Outcome transfer(Client& client, const plugin::Context& context, const TransferPolicy& policy,
                 const plugin::Fetch& file, const StoredFile* known, PartialFile& partial);

}  // namespace tenon::http
