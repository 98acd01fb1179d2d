#include "transfer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "support/url.hpp"

namespace tenon::http {
namespace {

constexpr milliseconds kFirstPause{250};
constexpr std::chrono::seconds kLongestPause{10};
/// A request that gets this much further than any before it has not failed in vain.
constexpr uint64_t kHeadwayBytes = 1 << 20;

bool is_busy(long status) {
  return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

std::string status_text(long status) {
  const char* meaning = "";
  if (status == 401 || status == 403) {
    meaning = " (access is denied)";
  } else if (status == 404 || status == 410) {
    meaning = " (there is no such file)";
  } else if (status == 407) {
    meaning = " (the proxy needs a login)";
  }
  return fmt::format("the server answered with status {}{}", status, meaning);
}

class Transfer final : public Receiver {
 public:
  Transfer(const TransferPolicy& policy, const plugin::Fetch& file, const StoredFile* known,
           PartialFile& partial)
      : policy_(policy), file_(file), known_(known), partial_(partial) {}

  Outcome run(Client& client, const plugin::Context& context) {
    uint64_t furthest = partial_.size();
    int64_t failures = 0;
    while (!outcome_) {
      try {
        request(client);
      } catch (const TransientError& error) {
        if (partial_.can_resume() && partial_.size() >= furthest + kHeadwayBytes) {
          furthest = partial_.size();
          failures = 0;
        }
        if (++failures > policy_.retries || (!error.answered() && !policy_.retry_unreachable)) {
          throw;
        }
        const milliseconds pause = pause_after(failures);
        context.log(TENON_LOG_INFO,
                    fmt::format("trying '{}' again in {} ms: {}", without_secrets(file_.url()),
                                pause.count(), error.what()));
        wait(pause);
      }
    }
    return *outcome_;
  }

 private:
  /// Leaves no outcome if it has only learnt that a plainer request is needed.
  void request(Client& client) {
    resuming_ = may_resume_ && partial_.can_resume();
    receiving_ = false;
    retry_after_ = {};
    client.get(file_.address(), headers(), *this);
    if (!receiving_) {
      return;
    }
    // Some servers mark the end only by closing the connection.
    if (partial_.size() < total_) {
      throw TransientError(
          fmt::format("the transfer ended after {} of {} bytes", partial_.size(), total_));
    }
    outcome_ = total_ != 0 || end_is_marked_ ? Outcome::kReceived : Outcome::kPerhapsCutShort;
  }

  std::vector<std::string> headers() const {
    std::vector<std::string> lines;
    if (policy_.intermediaries == Intermediaries::kBypass) {
      lines = {"Cache-Control: no-cache", "Pragma: no-cache"};
    } else if (policy_.intermediaries == Intermediaries::kRevalidate) {
      lines = {"Cache-Control: max-age=0"};
    }
    // If-Modified-Since would miss a return to an older file, so dates are compared on arrival.
    if (known_ != nullptr && !known_->validator.etag.empty()) {
      lines.push_back("If-None-Match: " + known_->validator.etag);
    }
    if (resuming_) {
      lines.push_back(fmt::format("Range: bytes={}-", partial_.size()));
      lines.push_back("If-Range: " + partial_.validator().for_range());
    }
    return lines;
  }

  bool begin(const Response& response) override {
    end_is_marked_ = response.marks_end;
    if (response.status == 200 || response.status == 203) {
      receiving_ = begin_whole(response);
    } else if (resuming_ && (response.status == 206 || response.status == 416)) {
      receiving_ = begin_rest(response);
    } else if (known_ != nullptr && response.status == 304) {
      if (response.validator.place == known_->validator.place) {
        outcome_ = Outcome::kUnchanged;
      }
      known_ = nullptr;
    } else {
      take_refusal(response);
    }
    return receiving_;
  }

  bool begin_whole(const Response& response) {
    if (known_ != nullptr && known_->validator.proves_same_as(response.validator) &&
        response.file_size.value_or(known_->byte_count) == known_->byte_count) {
      outcome_ = Outcome::kUnchanged;
      return false;
    }
    expect_size(response);
    partial_.restart(response.validator);
    return true;
  }

  bool begin_rest(const Response& response) {
    if (response.range_start != partial_.size() || !response.file_size ||
        response.validator.encoded || response.validator.contradicts(partial_.validator())) {
      partial_.discard();
      may_resume_ = false;
      return false;
    }
    expect_size(response);
    return true;
  }

  void expect_size(const Response& response) {
    const uint64_t expected = file_.byte_count();
    total_ = response.file_size.value_or(expected);
    if (expected != 0 && total_ != expected) {
      throw Error(TENON_ERROR_INVALID_MODEL,
                  fmt::format("it has {} bytes, but should have {}: it is cut short, or belongs to "
                              "another model",
                              total_, expected));
    }
    require_room_for(total_);
  }

  void require_room_for(uint64_t byte_count) {
    if (byte_count > policy_.most_bytes) {
      partial_.discard();
      throw Error(TENON_ERROR_UNAVAILABLE, "the download is larger than http.max_mb");
    }
    partial_.require_room_for(byte_count);
  }

  void take_refusal(const Response& response) {
    const long status = response.status;
    if (is_busy(status)) {
      retry_after_ = response.retry_after;
      throw TransientError(status_text(status));
    }
    // Object stores answer 403 or 400 for what they do not have.
    if (file_.optional() && status / 100 == 4 && status != 401 && status != 407) {
      outcome_ = Outcome::kAbsent;
      return;
    }
    const bool is_missing = status == 404 || status == 410;
    throw Error(is_missing ? TENON_ERROR_INVALID_MODEL : TENON_ERROR_UNAVAILABLE,
                status_text(status));
  }

  void append(std::string_view bytes) override {
    if (total_ != 0 && partial_.size() + bytes.size() > total_) {
      partial_.discard();
      throw Error(TENON_ERROR_INVALID_MODEL,
                  fmt::format("it has more than the {} bytes that it should have", total_));
    }
    require_room_for(partial_.size() + bytes.size());
    partial_.append(bytes);
  }

  void tick() override {
    if (!file_.progress(total_ != 0 || receiving_ ? partial_.size() : 0, total_)) {
      throw Error(TENON_ERROR_CANCELLED, "the download was cancelled");
    }
    if (policy_.deadline && Clock::now() > *policy_.deadline) {
      throw Error(TENON_ERROR_UNAVAILABLE, "the download took longer than http.total_timeout_ms");
    }
  }

  milliseconds pause_after(int64_t failures) const {
    const milliseconds doubled = kFirstPause * (1 << std::min<int64_t>(failures - 1, 8));
    const milliseconds asked = std::min(retry_after_, kLongestPause);
    return std::clamp<milliseconds>(doubled, asked, kLongestPause);
  }

  void wait(milliseconds pause) {
    const auto end = Clock::now() + pause;
    while (Clock::now() < end) {
      tick();
      std::this_thread::sleep_for(milliseconds(25));
    }
  }

  const TransferPolicy& policy_;
  const plugin::Fetch& file_;
  const StoredFile* known_;
  PartialFile& partial_;
  std::optional<Outcome> outcome_;
  uint64_t total_ = 0;  // 0 while unknown
  bool may_resume_ = true;
  // Of the current request.
  bool resuming_ = false;
  bool receiving_ = false;
  bool end_is_marked_ = false;
  std::chrono::seconds retry_after_{0};
};

}  // namespace

Outcome transfer(Client& client, const plugin::Context& context, const TransferPolicy& policy,
                 const plugin::Fetch& file, const StoredFile* known, PartialFile& partial) {
  return Transfer(policy, file, known, partial).run(client, context);
}

}  // namespace tenon::http
