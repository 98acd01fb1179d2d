#include "core/runtime/probe.hpp"

#include <boost/describe.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>
#include <ctime>

#include "core/base/error.hpp"
#include "core/runtime/backend_start.hpp"
#include "core/runtime/context.hpp"
#include "core/runtime/json.hpp"
#include "core/runtime/probe_main.hpp"
#include "os/process.hpp"
#include "sdk/support/child_process.hpp"
#include "sdk/support/text.hpp"

namespace tenon {

/// A verdict as it travels through the pipe and rests in the cache.
struct ProbeRecord {
  enum Life {
    kLasting,  // it depends on the file, or on the device and its driver
    kBrief,    // a crash or a hang: costly to repeat, but perhaps the fault of a driver or of load
    kNotKept,  // cheap to repeat, and the user may be installing what is missing right now
  };
  BOOST_DESCRIBE_NESTED_ENUM(Life, kLasting, kBrief, kNotKept)

  Verdict verdict;
  Life life = kLasting;
  /// What the verdict holds for.
  std::string conditions = {};
  int64_t time = 0;
  int64_t timeout_ms = 0;
};

BOOST_DESCRIBE_ENUM(KeyType, kText, kFlag, kCount, kChoice, kList, kPath, kPathList)
BOOST_DESCRIBE_ENUM(OfferKind, kBackend, kDecoder, kFormat, kOperator, kSource)
BOOST_DESCRIBE_STRUCT(KeySpec, (), (key, type, default_value, choices, help))
BOOST_DESCRIBE_STRUCT(Offer, (),
                      (kind, name, priority, host_memory, second_choice, options, extensions,
                       index_files, schemes))
BOOST_DESCRIBE_STRUCT(Manifest, (), (version, offers))
BOOST_DESCRIBE_STRUCT(Verdict, (), (refusal, manifest))
BOOST_DESCRIBE_STRUCT(ProbeRecord, (), (verdict, life, conditions, time, timeout_ms))

namespace {

/// Sent before the library is touched, which tells a crash from a probe that never started.
constexpr std::string_view kGreeting = "tenon-probe " TENON_VERSION "\n";
constexpr int64_t kBriefMinutes = 5;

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
      cache_.store(key, to_text(json::value_from(record)));
    }
  }

 private:
  const DiskCache& cache_;
  std::string conditions_;
  int64_t timeout_ms_;
  int64_t now_ = std::time(nullptr);
};

// A library. After its greeting the child sends a record.

ProbeRecord judge_library(const std::string& path) {
  try {
    return {{"", open_plugin(path).manifest}};
  } catch (const Error& error) {
    const bool lasting = error.code() == TENON_ERROR_UNSUPPORTED;
    return {{error.what()}, lasting ? ProbeRecord::kLasting : ProbeRecord::kNotKept};
  }
}

std::optional<ProbeRecord> library_record(const ChildResult& child, int64_t timeout_ms) {
  const bool started = child.reply.starts_with(kGreeting);
  if (started) {
    if (auto record = parse_record(std::string_view(child.reply).substr(kGreeting.size()))) {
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

// A device. After its greeting the child starts the backend, and sends the device's identity (empty
// if there is none), a zero byte and a record.

ProbeRecord judge_device(const std::string& path, const std::string& name,
                         const std::vector<std::string>& values) {
  // Never destroyed: the process ends with the verdict, and a faulty driver may not shut down.
  static auto* const backend = new std::shared_ptr<Backend>();
  std::string device;
  try {
    for (const tenon_backend& table : open_plugin(path).backends) {
      if (lowercase(table.name) == name && table.self_test != nullptr) {
        const auto context = std::make_shared<tenon_context>(nullptr, nullptr, "");
        *backend = create_instance(table, values, context, 0);
        device = identity_of(**backend);
      }
    }
  } catch (const Error&) {
    // The parent meets the same error, and reports it.
  }
  os::write_to_parent(device + '\0');
  if (device.empty()) {
    return {{}, ProbeRecord::kBrief};
  }
  try {
    check((*backend)->table().self_test((*backend)->instance()));
    return {};
  } catch (const Error& error) {
    const std::string reason = fmt::format("{} fails its self-test: {}", device, error.what());
    switch (error.code()) {
      case TENON_ERROR_UNSUPPORTED:
        return {{reason}};
      case TENON_ERROR_OUT_OF_MEMORY:
        return {{reason}, ProbeRecord::kNotKept};
      default:
        return brief_refusal(reason, "driver");
    }
  }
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
  const std::string reply = child.reply.substr(kGreeting.size());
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
    if (!child.reply.starts_with(kGreeting)) {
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

int TENON_CALL tenon_probe_main(int count, const char* const* arguments) {
  using namespace tenon;
  if (!os::write_to_parent(kGreeting)) {
    return 1;
  }
  os::prepare_child();
  // Whatever goes wrong here, the parent sees that no verdict came.
  destroy_error(guarded([&] {
    const ProbeRecord record =
        count == 1 ? judge_library(arguments[0])
                   : judge_device(arguments[0], arguments[1], {arguments + 2, arguments + count});
    os::write_to_parent(to_text(json::value_from(record)));
  }));
  return 0;
}
