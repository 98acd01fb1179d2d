#include "core/runtime/probe.hpp"

#include <boost/json/value_from.hpp>
#include <ctime>

#include "core/base/error.hpp"
#include "core/runtime/json.hpp"
#include "sdk/support/child_process.hpp"

namespace tenon {
namespace {

std::string cause_of_death(const ChildResult& child) {
  return child.ending.empty() ? "" : ": " + child.ending;
}

/// The cache's entries for one library.
class Records {
 public:
  Records(const DiskCache& cache, const std::string& library_identity, int64_t timeout_ms)
      : cache_(cache),
        conditions_(fmt::format("{} {} {}", TENON_VERSION, TENON_ABI_VERSION, library_identity)),
        timeout_ms_(timeout_ms) {}

  std::optional<ProbeRecord> recall(const std::string& key) const {
    std::optional<ProbeRecord> record = parse_record(cache_.load(key).value_or(""));
    if (!record || record->conditions != conditions_) {
      return std::nullopt;
    }
    const bool recent = record->time <= now_ && record->time > now_ - kBriefMinutes * 60;
    const bool holds =
        record->life == ProbeRecord::kLasting || (recent && record->timeout_ms == timeout_ms_);
    return holds ? record : std::nullopt;
  }

  void keep(const std::string& key, ProbeRecord record) const {
    if (record.life != ProbeRecord::kNotKept) {
      record.conditions = conditions_;
      record.time = now_;
      record.timeout_ms = timeout_ms_;
      cache_.store(key, record_text(record));
    }
  }

 private:
  const DiskCache& cache_;
  std::string conditions_;
  int64_t timeout_ms_;
  int64_t now_ = std::time(nullptr);
};

std::optional<ProbeRecord> library_record(const ChildResult& child, int64_t timeout_ms) {
  const bool started = child.reply.starts_with(kProbeGreeting);
  if (started) {
    if (auto record = parse_record(std::string_view(child.reply).substr(kProbeGreeting.size()))) {
      return record;
    }
  }
  if (child.timed_out) {
    return brief_refusal(
        fmt::format("it hangs while loading: timed out after {} ms, the runtime.probe_timeout_ms",
                    timeout_ms),
        "file");
  }
  if (started) {
    return brief_refusal("it crashed while loading" + cause_of_death(child), "file");
  }
  return std::nullopt;
}

struct DeviceReport {
  /// Nothing if the child died or hung in starting the backend.
  std::optional<std::string> device;
  ProbeRecord record;
};

DeviceReport device_report(const ChildResult& child, const DeviceTrial& trial) {
  const std::string fate = child.timed_out
                               ? fmt::format("it timed out after {} ms, the {}.init_timeout_ms",
                                             trial.timeout_ms, trial.backend)
                               : "it crashed" + cause_of_death(child);
  const std::string reply = child.reply.substr(kProbeGreeting.size());
  const size_t end = reply.find('\0');
  if (end == std::string::npos) {
    return {{}, brief_refusal("it does not start for its self-test: " + fate, "plugin")};
  }
  const std::string device = reply.substr(0, end);
  const std::string reason = fmt::format("{} fails its self-test: {}", device, fate);
  return {device, parse_record(reply.substr(end + 1)).value_or(brief_refusal(reason, "driver"))};
}

}  // namespace

std::optional<Verdict> Probe::examine(const std::string& path, const std::string& identity) const {
  const Records records(cache_, identity, timeout_ms_);
  if (const std::optional<ProbeRecord> known = records.recall(path)) {
    return known->verdict;
  }
  const auto record = library_record(run_child(program_, {path}, timeout_ms_), timeout_ms_);
  if (!record) {
    return std::nullopt;
  }
  records.keep(path, *record);
  return record->verdict;
}

void Probe::examine(const DeviceTrial& trial, const std::string& device) const {
  std::vector<std::string> arguments{trial.library, trial.backend};
  arguments.insert(arguments.end(), trial.values.begin(), trial.values.end());
  const std::string key = to_text(json::value_from(arguments));
  const Records records(cache_, trial.library_identity, trial.timeout_ms);

  std::optional<ProbeRecord> record = records.recall(key + device);
  if (!record) {
    const ChildResult child = run_child(program_, arguments, trial.timeout_ms);
    if (!child.reply.starts_with(kProbeGreeting)) {
      return;
    }
    const DeviceReport report = device_report(child, trial);
    record = report.record;
    if (report.device && device.empty()) {
      // Starting is safe. The rest is the answer to the next question.
      records.keep(key + *report.device, *record);
      record.emplace();
    } else if (report.device && report.device != device) {
      record = ProbeRecord{{}, ProbeRecord::kBrief};  // ours cannot be tested now
    }
    records.keep(key + device, *record);
  }
  if (!record->verdict.refusal.empty()) {
    throw Error(TENON_ERROR_DEVICE, record->verdict.refusal);
  }
}

}  // namespace tenon
