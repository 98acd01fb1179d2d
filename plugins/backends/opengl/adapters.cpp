#include "opengl/adapters.hpp"

#include <algorithm>
#include <exception>

#include "gpu/device_choice.hpp"

namespace tenon::opengl {
namespace {

std::vector<ContextKind> kinds_for(const std::string& option) {
  if (option == "auto") {
    return {ContextKind::kDesktop, ContextKind::kEmbedded};
  }
  return {option == "gl" ? ContextKind::kDesktop : ContextKind::kEmbedded};
}

}  // namespace

Adapters::Adapters(const plugin::Settings& settings) : kinds_(kinds_for(settings.text("context"))) {
  // Starting a software driver loads a whole compiler, and mostly it is passed over. So unless the
  // user is particular, it starts only when it gets work.
  const bool is_particular = settings.text("device") != "auto" || kinds_.size() == 1;
  std::string problem;
  std::exception_ptr shortage;
  for (const EglDevice& device : list_egl_devices()) {
    try {
      Adapter adapter{device};
      if (device.name.empty() && device.is_software && !is_particular) {
        adapter.device.name = "Mesa's software renderer";
      } else if (device.name.empty()) {
        open(adapter);
      }
      adapters_.push_back(std::move(adapter));
    } catch (const Error& error) {
      if (error.code() == TENON_ERROR_OUT_OF_MEMORY) {
        shortage = std::current_exception();
      }
      problem = problem.empty() ? error.what() : problem;
    }
  }
  std::stable_partition(adapters_.begin(), adapters_.end(),
                        [](const Adapter& adapter) { return !adapter.device.is_software; });
  // A shortage may pass, so report it unless any other GPU will do. The next load tries again.
  const bool has_gpu = !adapters_.empty() && !adapters_.front().device.is_software;
  if (shortage && !(has_gpu && settings.text("device") == "auto")) {
    std::rethrow_exception(shortage);
  }
  if (adapters_.empty()) {
    throw Error(TENON_ERROR_UNAVAILABLE, problem);
  }

  std::vector<gpu::DeviceLabel> labels;
  labels.reserve(adapters_.size());
  for (const Adapter& adapter : adapters_) {
    labels.push_back({adapter.device.name, adapter.device.is_software ? "software" : "gpu"});
  }
  chosen_ = gpu::choose_device(labels, settings.text("device"));
  for (size_t index = 0; index < adapters_.size(); ++index) {
    if (index != chosen_) {
      adapters_[index].context.reset();
    }
  }
  // A GPU that cannot be opened must fail now, while the next backend can still take over.
  if (is_particular || !adapters_[chosen_].device.is_software) {
    context();
  }
}

Adapters::Adapters(std::unique_ptr<Context> adopted) {
  const Driver& driver = adopted->driver();
  adapters_.push_back({{nullptr, driver.renderer, driver.is_software}, std::move(adopted)});
}

void Adapters::open(Adapter& adapter) const {
  adapter.context = std::make_unique<OwnContext>(adapter.device, kinds_);
  adapter.device.name = adapter.context->driver().renderer;
  adapter.device.is_software = adapter.context->driver().is_software;
}

std::vector<plugin::Device> Adapters::describe_all() const {
  const std::lock_guard lock(opening_);
  std::vector<plugin::Device> devices;
  devices.reserve(adapters_.size());
  for (const auto& [device, context] : adapters_) {
    devices.push_back({.name = context ? context->driver().identity() : device.name,
                       .kind = device.is_software ? TENON_DEVICE_SOFTWARE : TENON_DEVICE_GPU,
                       .selected = devices.size() == chosen_});
  }
  return devices;
}

std::string Adapters::identity() const {
  return describe_all()[chosen_].name;
}

Context& Adapters::context() {
  const std::lock_guard lock(opening_);
  Adapter& adapter = adapters_[chosen_];
  if (adapter.context == nullptr) {
    open(adapter);
  }
  return *adapter.context;
}

}  // namespace tenon::opengl
