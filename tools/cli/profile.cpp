#include "tools/cli/profile.hpp"

#include <algorithm>
#include <cmath>

#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

using ProfileRows = std::vector<ProfileRow>;

enum class SumBy { kKernel, kBackend };

/// The slowest comes first.
ProfileRows summed(const ProfileRows& rows, SumBy by) {
  std::map<std::pair<std::string, std::string>, ProfileRow> sums;
  for (const ProfileRow& row : rows) {
    const std::string kernel = by == SumBy::kKernel ? row.kernel : "";
    ProfileRow& sum = sums[{row.backend, kernel}];
    sum.backend = row.backend;
    sum.kernel = kernel;
    sum.peak_gflops = row.peak_gflops;
    sum.calls += row.calls;
    sum.flops += row.flops;
    sum.ms += row.ms;
  }
  ProfileRows result;
  for (const auto& entry : sums) {
    result.push_back(entry.second);
  }
  std::stable_sort(result.begin(), result.end(),
                   [](const auto& left, const auto& right) { return left.ms > right.ms; });
  return result;
}

double total_ms(const ProfileRows& rows) {
  double total = 0;
  for (const ProfileRow& row : rows) {
    total += row.ms;
  }
  return total;
}

double share_of(const ProfileRow& row, double total) {
  return total > 0 ? row.ms / total : 0;
}

std::optional<double> gflops_of(const ProfileRow& row) {
  return row.flops > 0 && row.ms > 0 ? std::optional(row.flops / row.ms / 1e6) : std::nullopt;
}

std::optional<double> peak_share_of(const ProfileRow& row) {
  const std::optional<double> gflops = gflops_of(row);
  return gflops && row.peak_gflops > 0 ? std::optional(*gflops / row.peak_gflops) : std::nullopt;
}

Json rows_json(const ProfileRows& rows) {
  const double total = total_ms(rows);
  Json list = Json::array();
  for (const ProfileRow& row : rows) {
    Json json = Json::object({{"backend", row.backend}});
    if (!row.kernel.empty()) {
      json.add("kernel", row.kernel);
    }
    if (!row.op.empty()) {
      json.add("op", row.op);
      json.add("node", row.node);
    }
    const std::optional<double> gflops = gflops_of(row);
    const std::optional<double> peak_share = peak_share_of(row);
    json.add("calls", row.calls);
    json.add("ms", row.ms);
    json.add("share", share_of(row, total));
    json.add("gflops", gflops ? Json(*gflops) : Json());
    json.add("peak_share", peak_share ? Json(*peak_share) : Json());
    list.push(std::move(json));
  }
  return list;
}

void print_rows(std::string_view title, const ProfileRows& rows, std::vector<std::string> columns) {
  const double total = total_ms(rows);
  Table table("rrrrrllll");
  columns.insert(columns.begin(), {"ms", "share", "GFLOP/s", "of peak", "calls"});
  table.add(columns);
  for (const ProfileRow& row : rows) {
    const std::optional<double> gflops = gflops_of(row);
    const std::optional<double> peak_share = peak_share_of(row);
    table.add({fmt::format("{:.3f}", row.ms), fmt::format("{:.1f}%", 100 * share_of(row, total)),
               gflops ? fmt::format("{:.1f}", *gflops) : "",
               peak_share ? fmt::format("{:.0f}%", 100 * *peak_share) : "",
               std::to_string(row.calls), row.backend, row.kernel, row.op, row.node});
  }
  print_line();
  print_line(title);
  table.print();
}

}  // namespace

double percentile(std::vector<double> samples, double fraction) {
  const auto rank = std::llround(std::ceil(fraction * static_cast<double>(samples.size())));
  const auto chosen = samples.begin() + std::max(rank - 1, 0LL);
  std::nth_element(samples.begin(), chosen, samples.end());
  return *chosen;
}

void Profile::add_run(std::span<const tenon_timing> timings) {
  ++runs_;
  for (const tenon_timing& timing : timings) {
    const auto [found, is_new] = index_by_names_.try_emplace(
        {timing.node, timing.op, timing.backend, timing.kernel}, samples_.size());
    if (is_new) {
      samples_.push_back({{timing.node, timing.op, timing.backend, timing.kernel}, {}});
    }
    Samples& samples = samples_[found->second];
    samples.totals.calls += 1;
    samples.totals.flops += static_cast<double>(timing.flops);
    samples.ms.resize(runs_);
    samples.ms.back() += static_cast<double>(timing.duration_ns) / 1e6;
  }
}

bool Profile::has_backend(std::string_view backend) const {
  return std::any_of(samples_.begin(), samples_.end(),
                     [&](const Samples& samples) { return samples.totals.backend == backend; });
}

ProfileRows Profile::rows() const {
  ProfileRows result;
  for (Samples samples : samples_) {
    samples.ms.resize(runs_);
    ProfileRow& row = result.emplace_back(samples.totals);
    row.calls = (row.calls + runs_ - 1) / runs_;
    row.flops /= static_cast<double>(runs_);
    row.ms = percentile(samples.ms, 0.5);
    row.peak_gflops = peaks_.contains(row.backend) ? peaks_.at(row.backend) : 0;
  }
  return result;
}

Json Profile::json() const {
  const ProfileRows nodes = rows();
  return Json::object({{"nodes", rows_json(nodes)},
                       {"kernels", rows_json(summed(nodes, SumBy::kKernel))},
                       {"backends", rows_json(summed(nodes, SumBy::kBackend))}});
}

void Profile::print() const {
  const ProfileRows nodes = rows();
  print_rows("By node", nodes, {"backend", "kernel", "operator", "node"});
  print_rows("By kernel", summed(nodes, SumBy::kKernel), {"backend", "kernel"});
  print_rows("By backend", summed(nodes, SumBy::kBackend), {"backend"});
}

Json chrome_trace(std::span<const tenon_timing> timings) {
  Json events = Json::array();
  std::map<std::string, size_t> tracks;
  for (const tenon_timing& timing : timings) {
    const auto [track, is_new] = tracks.try_emplace(timing.backend, tracks.size() + 1);
    if (is_new) {
      events.push(Json::object({{"name", "thread_name"},
                                {"ph", "M"},
                                {"pid", 1},
                                {"tid", track->second},
                                {"args", Json::object({{"name", timing.backend}})}}));
    }
    const Json details = Json::object(
        {{"backend", timing.backend}, {"kernel", timing.kernel}, {"flops", timing.flops}});
    events.push(Json::object({{"name", *timing.node != '\0' ? timing.node : timing.op},
                              {"cat", timing.op},
                              {"ph", "X"},
                              {"pid", 1},
                              {"tid", track->second},
                              {"ts", static_cast<double>(timing.start_ns) / 1e3},
                              {"dur", static_cast<double>(timing.duration_ns) / 1e3},
                              {"args", details}}));
  }
  return Json::object({{"displayTimeUnit", "ms"}, {"traceEvents", events}});
}

}  // namespace tenon::cli
