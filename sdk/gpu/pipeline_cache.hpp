// A device's pipelines, one for each text of a shader.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "gpu/device.hpp"
#include "gpu/parallel.hpp"

namespace tenon::gpu {

/// Safe from any thread.
class PipelineCache {
 public:
  using Compile = std::function<std::unique_ptr<Pipeline>(const Shader&)>;

  /// Calls `compile`, in parallel, for the shaders that are new. One that fails is not remembered.
  std::vector<const Pipeline*> build(std::span<const Shader> shaders, const Compile& compile) {
    const std::lock_guard lock(mutex_);
    std::map<std::shared_ptr<Pipeline>*, const Shader*> missing;
    for (const Shader& shader : shaders) {
      if (std::shared_ptr<Pipeline>& slot = pipeline_of_source_[shader.source]; slot == nullptr) {
        missing.emplace(&slot, &shader);
      }
    }
    const std::vector<decltype(missing)::value_type> jobs(missing.begin(), missing.end());
    run_in_parallel(jobs.size(), [&](size_t index) {
      const auto [slot, shader] = jobs[index];
      *slot = compile(*shader);
    });

    std::vector<const Pipeline*> pipelines;
    pipelines.reserve(shaders.size());
    for (const Shader& shader : shaders) {
      pipelines.push_back(pipeline_of_source_[shader.source].get());
    }
    return pipelines;
  }

  void trim() {
    const std::lock_guard lock(mutex_);
    std::erase_if(pipeline_of_source_,
                  [](const auto& entry) { return entry.second.use_count() <= 1; });
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Pipeline>> pipeline_of_source_;
};

}  // namespace tenon::gpu
