#include "core/runtime/probe_protocol.hpp"

#include <fmt/core.h>

#include <boost/describe.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

#include "core/runtime/json.hpp"

namespace tenon {

BOOST_DESCRIBE_ENUM(OfferKind, kBackend, kDecoder, kFormat, kOperator, kSource)
BOOST_DESCRIBE_ENUM(ProbeRecord::Life, kLasting, kBrief, kNotKept)
BOOST_DESCRIBE_STRUCT(KeySpec, (), (key, type, default_value, choices, help))
BOOST_DESCRIBE_STRUCT(Offer, (),
                      (kind, name, priority, host_memory, second_choice, options, extensions,
                       index_files, schemes))
BOOST_DESCRIBE_STRUCT(Manifest, (), (version, offers))
BOOST_DESCRIBE_STRUCT(Verdict, (), (refusal, manifest))
BOOST_DESCRIBE_STRUCT(ProbeRecord, (), (verdict, life, conditions, time, timeout_ms))

std::string record_text(const ProbeRecord& record) {
  return to_text(json::value_from(record));
}

std::optional<ProbeRecord> parse_record(std::string_view text) {
  const std::optional<json::value> value = parse_json(text);
  if (!value) {
    return std::nullopt;
  }
  auto record = json::try_value_to<ProbeRecord>(*value);
  return record ? std::optional(std::move(*record)) : std::nullopt;
}

ProbeRecord brief_refusal(const std::string& reason, const char* subject) {
  return {{fmt::format("{} (it is tried again after {} minutes, or when the {} changes)", reason,
                       kBriefMinutes, subject)},
          ProbeRecord::kBrief};
}

}  // namespace tenon
