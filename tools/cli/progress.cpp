#include "tools/cli/progress.hpp"

#include <atomic>
#include <cstdio>

#include "os/system.hpp"
#include "sdk/support/unicode.hpp"
#include "tenon/files.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

constexpr size_t kBarCells = 24;

std::atomic<bool> bar_is_drawn = false;

bool can_draw_bar() {
  return os::errors_go_to_terminal() && os::environment_variable("TERM") != "dumb";
}

std::string bar_text(std::string_view url, uint64_t received, uint64_t total) {
  url = url.substr(0, url.find_first_of("?#"));
  const std::string name = printable(url.substr(url.find_last_of("/@") + 1));
  if (total == 0) {
    return fmt::format("{}  {}", bytes_text(received), name);
  }
  const double share = static_cast<double>(received) / static_cast<double>(total);
  const std::string filled(static_cast<size_t>(share * kBarCells), '#');
  return fmt::format("[{:<{}}] {:3}% of {}  {}", filled, kBarCells, static_cast<int>(share * 100),
                     bytes_text(total), name);
}

bool draw_bar(std::string_view url, uint64_t received, uint64_t total) {
  if (received == 0 || (total != 0 && received >= total)) {
    erase_progress();
    return true;
  }
  // With wrapping turned off, a narrow terminal cuts the line rather than scroll.
  const std::string text = bar_text(url, received, total);
  std::fputs(fmt::format("\r\x1b[?7l{}\x1b[K\x1b[?7h", text).c_str(), stderr);
  bar_is_drawn = true;
  return true;
}

}  // namespace

void show_progress(Options& options) {
  if (can_draw_bar()) {
    set_progress(options, draw_bar);
  }
}

void erase_progress() {
  if (bar_is_drawn.exchange(false)) {
    std::fputs("\r\x1b[K", stderr);
  }
}

}  // namespace tenon::cli
