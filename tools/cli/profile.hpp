#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tenon/tenon.h"
#include "tools/cli/json.hpp"

namespace tenon::cli {

/// The smallest sample that is at least as large as this fraction of them.
double percentile(std::vector<double> samples, double fraction);

/// One kernel's work for one node in a run, or a sum of such, which leaves some names empty.
struct ProfileRow {
  std::string node;
  std::string op;
  std::string backend;
  std::string kernel;
  size_t calls = 0;
  double flops = 0;
  double ms = 0;
  double peak_gflops = 0;  ///< Of its backend; 0 when unknown.
};

/// Where the time of a run goes, as medians over several runs.
class Profile {
 public:
  void add_run(std::span<const tenon_timing> timings);
  bool has_backend(std::string_view backend) const;
  /// That backend's rows then show their share of it.
  void set_peak_gflops(const std::string& backend, double gflops) { peaks_[backend] = gflops; }

  Json json() const;
  void print() const;

 private:
  struct Samples {
    ProfileRow totals;
    std::vector<double> ms;  ///< For each run.
  };

  /// In the order in which they first ran.
  std::vector<ProfileRow> rows() const;

  std::map<std::array<std::string, 4>, size_t> index_by_names_;
  std::vector<Samples> samples_;
  size_t runs_ = 0;
  std::map<std::string, double> peaks_;  ///< By backend.
};

/// One run in Chrome's trace format, with a track for each backend.
Json chrome_trace(std::span<const tenon_timing> timings);

}  // namespace tenon::cli
