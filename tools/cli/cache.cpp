// tenon cache: the downloads that are kept.
#include <algorithm>
#include <ctime>

#include "tenon/files.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

using CacheEntries = std::vector<CacheEntry>;

std::string local_time_text(std::time_t time) {
  std::string text(32, '\0');
  const std::tm* parts = std::localtime(&time);
  text.resize(parts != nullptr ? std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M", parts)
                               : 0);
  return text;
}

uint64_t total_bytes_of(const CacheEntries& entries) {
  uint64_t sum = 0;
  for (const CacheEntry& entry : entries) {
    sum += entry.byte_count;
  }
  return sum;
}

std::string cache_summary(const CacheEntries& entries) {
  return fmt::format("{}, {}", count_of(entries.size(), "download"),
                     bytes_text(total_bytes_of(entries)));
}

void print_cache_json(const char* key, const CacheEntries& entries) {
  Json items = Json::array();
  for (const CacheEntry& entry : entries) {
    items.push(Json::object({{"url", entry.url},
                             {"bytes", entry.byte_count},
                             {"saved_at", entry.saved_at},
                             {"used_at", entry.used_at}}));
  }
  Json::object({{key, std::move(items)}, {"bytes", total_bytes_of(entries)}}).print();
}

void print_cache_table(const CacheEntries& entries) {
  Table table("rlll");
  table.add({"Size", "Saved", "Last used", "URL"});
  for (const CacheEntry& entry : entries) {
    table.add({bytes_text(entry.byte_count), local_time_text(entry.saved_at),
               local_time_text(entry.used_at), entry.url});
  }
  if (!entries.empty()) {
    table.print();
  }
  print_line(cache_summary(entries));
}

/// Gives what has gone.
CacheEntries clear_entries(const Runtime& runtime, const std::optional<std::string>& url) {
  CacheEntries removed = list_cache(runtime);
  clear_cache(runtime, url);
  for (const CacheEntry& kept : list_cache(runtime)) {
    const auto same = std::find_if(removed.begin(), removed.end(), [&](const CacheEntry& entry) {
      return entry.url == kept.url && entry.byte_count == kept.byte_count;
    });
    if (same != removed.end()) {
      removed.erase(same);
    }
  }
  return removed;
}

}  // namespace

ExitStatus cache_command(const Arguments& arguments) {
  const auto& [action, url] = arguments.cache;
  if (action != "list" && action != "clear") {
    bad_input("ACTION must be list or clear, not '{}'", action);
  }
  const bool listing = action == "list";
  if (listing && url) {
    bad_input("'tenon cache list' takes no URL");
  }
  const Runtime runtime = create_runtime(arguments.common);
  const CacheEntries entries = listing ? list_cache(runtime) : clear_entries(runtime, url);
  if (arguments.common.json) {
    print_cache_json(listing ? "downloads" : "removed", entries);
  } else if (listing) {
    print_cache_table(entries);
  } else {
    print_line("Removed " + cache_summary(entries));
  }
  return ExitStatus::kSuccess;
}

}  // namespace tenon::cli
