#include "client.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <exception>
#include <new>
#include <utility>

#include "disk.hpp"
#include "support/url.hpp"

namespace tenon::http {
namespace {

constexpr long kMostRedirects = 10;
constexpr long kReceiveBufferBytes = 256 * 1024;
/// Before 8.3, libcurl keeps as many as a server sends.
constexpr size_t kMostHeaderBytes = 1 << 20;
constexpr int kPollMilliseconds = 25;

template <class T>
T* allocated(T* pointer) {
  if (pointer == nullptr) {
    throw std::bad_alloc();
  }
  return pointer;
}

std::optional<uint64_t> number_after(std::string_view text, char mark) {
  const size_t place = text.find(mark);
  uint64_t number = 0;
  if (place == std::string_view::npos ||
      std::from_chars(text.data() + place + 1, text.data() + text.size(), number).ec !=
          std::errc()) {
    return std::nullopt;
  }
  return number;
}

bool may_pass(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return true;
    default:
      return false;
  }
}

/// A libcurl that was built for another distribution, as the one in a Python wheel is, looks for
/// the system's certificates in the wrong place. Null if its own file exists, or if no other does.
const char* substitute_for_certificates(const char* built_in) {
  const auto exists = [](const char* path) {
    std::error_code ignored;
    return path != nullptr && fs::is_regular_file(path_from(path), ignored);
  };
  if (built_in == nullptr || exists(built_in)) {
    return nullptr;
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (exists(path)) {
      return path;
    }
  }
  return nullptr;
}

/// One request and its answer.
class Exchange {
 public:
  Exchange(CURLM* connections, const ClientSettings& settings, Receiver& receiver)
      : connections_(connections), settings_(settings), receiver_(receiver) {}
  ~Exchange() { curl_multi_remove_handle(connections_, handle_.get()); }

  void run(const std::string& address, const std::vector<std::string>& headers) {
    aim(address, headers);
    connect_callbacks();
    check(curl_multi_add_handle(connections_, handle_.get()));
    const CURLcode result = wait_for_result();
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    if (result != CURLE_OK && !declined_) {
      throw_failure(result);
    }
    if (!begun_) {
      receiver_.begin(response());
    }
  }

 private:
  static void check(CURLMcode code) {
    if (code != CURLM_OK) {
      throw Error(TENON_ERROR_INTERNAL, curl_multi_strerror(code));
    }
  }

  void set(CURLoption option, auto value) {
    if (const CURLcode code = curl_easy_setopt(handle_.get(), option, value); code != CURLE_OK) {
      throw Error(TENON_ERROR_UNAVAILABLE, fmt::format("libcurl refuses its option {}: {}",
                                                       int{option}, curl_easy_strerror(code)));
    }
  }

  template <class T>
  T info(CURLINFO what) const {
    T value{};
    curl_easy_getinfo(handle_.get(), what, &value);
    return value;
  }

  std::string header(const char* name) const {
    curl_header* found = nullptr;
    const bool is_there =
        curl_easy_header(handle_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK;
    return is_there ? found->value : "";
  }

  void aim(const std::string& address, const std::vector<std::string>& headers) {
    const bool is_secure = curl_strnequal(address.c_str(), "https:", 6) != 0;
    set(CURLOPT_URL, address.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_REDIR_PROTOCOLS_STR, is_secure ? "https" : "http,https");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, kMostRedirects);
    set(CURLOPT_USERAGENT, "tenon/" TENON_HTTP_VERSION);
    // Only a plain file can be resumed. What a server compresses all the same is still decoded.
    set(CURLOPT_ACCEPT_ENCODING, "identity");
    set(CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
    set(CURLOPT_NOSIGNAL, 1L);
    if (!settings_.proxy.empty()) {
      set(CURLOPT_PROXY, settings_.proxy == "none" ? "" : settings_.proxy.c_str());
    }
    if (!settings_.ca_file.empty()) {
      set(CURLOPT_CAINFO, settings_.ca_file.c_str());
      // Not every TLS library has these.
      curl_easy_setopt(handle_.get(), CURLOPT_CAPATH, static_cast<const char*>(nullptr));
      curl_easy_setopt(handle_.get(), CURLOPT_PROXY_CAINFO, settings_.ca_file.c_str());
    } else if (const char* found = substitute_for_certificates(info<char*>(CURLINFO_CAINFO))) {
      set(CURLOPT_CAINFO, found);
      curl_easy_setopt(handle_.get(), CURLOPT_PROXY_CAINFO, found);
    }
    for (const std::string& line : headers) {
      curl_slist* longer = allocated(curl_slist_append(headers_.get(), line.c_str()));
      if (headers_ == nullptr) {
        headers_.reset(longer);
      }
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void connect_callbacks() {
    set(CURLOPT_ERRORBUFFER, explanation_.data());
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    set(CURLOPT_WRITEDATA, this);
  }

  static size_t on_header(char* /*line*/, size_t /*one*/, size_t count, void* user) {
    Exchange& self = *static_cast<Exchange*>(user);
    self.last_heard_ = Clock::now();
    self.header_bytes_ += count;
    return self.header_bytes_ <= kMostHeaderBytes ? count : count + 1;
  }

  static size_t on_body(char* bytes, size_t /*one*/, size_t count, void* user) {
    Exchange& self = *static_cast<Exchange*>(user);
    try {
      if (!std::exchange(self.begun_, true)) {
        self.declined_ = !self.receiver_.begin(self.response());
      }
      if (!self.declined_) {
        self.receiver_.append({bytes, count});
        self.last_heard_ = Clock::now();
        return count;
      }
    } catch (...) {
      self.thrown_ = std::current_exception();
    }
    return count + 1;  // any other count stops the transfer
  }

  CURLcode wait_for_result() {
    for (;;) {
      int count = 0;
      check(curl_multi_perform(connections_, &count));
      if (const CURLMsg* done = curl_multi_info_read(connections_, &count)) {
        return done->data.result;
      }
      const milliseconds limit = settings_.silence_limit;
      if (limit.count() > 0 && Clock::now() - last_heard_ > limit) {
        throw TransientError(
            fmt::format("the server sent nothing for {} ms (http.timeout_ms)", limit.count()),
            answered());
      }
      receiver_.tick();
      check(curl_multi_poll(connections_, nullptr, 0, kPollMilliseconds, nullptr));
    }
  }

  bool answered() const { return info<long>(CURLINFO_RESPONSE_CODE) != 0; }

  Validator validator() const {
    const std::string modified = header("Last-Modified");
    const time_t modified_at = curl_getdate(modified.c_str(), nullptr);
    const bool settled =
        modified_at >= 0 && modified_at < curl_getdate(header("Date").c_str(), nullptr);
    // Without its query, which for a signed URL is new each time.
    const std::string place = without_secrets(info<const char*>(CURLINFO_EFFECTIVE_URL));
    const std::string encoding = header("Content-Encoding");
    const bool encoded = !encoding.empty() && curl_strequal(encoding.c_str(), "identity") == 0;
    return {header("ETag"), settled ? modified : "", id_of(place), encoded};
  }

  Response response() const {
    Response response{
        .status = info<long>(CURLINFO_RESPONSE_CODE),
        .validator = validator(),
        .retry_after = std::chrono::seconds(info<curl_off_t>(CURLINFO_RETRY_AFTER)),
    };
    const auto length = info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
    response.marks_end = length >= 0 || !header("Transfer-Encoding").empty() ||
                         info<long>(CURLINFO_HTTP_VERSION) >= CURL_HTTP_VERSION_2_0;
    if (response.status == 206) {
      const std::string range = header("Content-Range");  // "bytes FIRST-LAST/SIZE"
      response.range_start = number_after(range, ' ');
      response.file_size = number_after(range, '/');
    } else if (length >= 0 && !response.validator.encoded) {
      response.file_size = length;
    }
    return response;
  }

  [[noreturn]] void throw_failure(CURLcode code) const {
    std::string cause = explanation_.data();
    // Some of libcurl's explanations quote a URL, or a proxy with its password.
    if (cause.empty() || cause.find_first_of("@?") != std::string::npos) {
      cause = curl_easy_strerror(code);
    }
    const long tunnel_status = info<long>(CURLINFO_HTTP_CONNECTCODE);
    if (may_pass(code) && tunnel_status / 100 != 4) {
      throw TransientError(cause, answered());
    }
    if (header_bytes_ > kMostHeaderBytes) {
      cause = "the server sends too many headers";
    } else if (code == CURLE_UNSUPPORTED_PROTOCOL &&
               info<long>(CURLINFO_RESPONSE_CODE) / 100 == 3) {
      cause = "the server redirects to another protocol, or from https to http";
    } else if (code == CURLE_PEER_FAILED_VERIFICATION) {
      cause += "; http.ca_file can name the certificates to trust";
    }
    throw Error(
        code == CURLE_URL_MALFORMAT ? TENON_ERROR_INVALID_ARGUMENT : TENON_ERROR_UNAVAILABLE,
        cause);
  }

  CURLM* connections_;
  const ClientSettings& settings_;
  Receiver& receiver_;
  std::array<char, CURL_ERROR_SIZE> explanation_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{allocated(curl_easy_init()), curl_easy_cleanup};
  Clock::time_point last_heard_ = Clock::now();
  size_t header_bytes_ = 0;
  bool begun_ = false;
  bool declined_ = false;
  std::exception_ptr thrown_;
};

}  // namespace

Client::Client(ClientSettings settings) : settings_(std::move(settings)) {}

void Client::get(const std::string& address, const std::vector<std::string>& headers,
                 Receiver& receiver) {
  // Never undone: the application may use libcurl too, and a plugin is never unloaded.
  [[maybe_unused]] static const bool is_started = [] {
    if (const CURLcode result = curl_global_init(CURL_GLOBAL_DEFAULT); result != CURLE_OK) {
      throw Error(TENON_ERROR_UNAVAILABLE,
                  fmt::format("libcurl cannot start: {}", curl_easy_strerror(result)));
    }
    return true;
  }();
  if (connections_ == nullptr) {
    connections_.reset(allocated(curl_multi_init()), curl_multi_cleanup);
  }
  Exchange(connections_.get(), settings_, receiver).run(address, headers);
}

}  // namespace tenon::http
