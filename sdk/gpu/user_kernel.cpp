#include "gpu/user_kernel.hpp"

#include <fmt/core.h>

#include "gpu/binder.hpp"
#include "gpu/shaderc.hpp"
#include "gpu/user_shader.hpp"
#include "gpu/user_spirv.hpp"

namespace tenon::gpu {
namespace {

spec::Numbers numbers_of(std::span<const int64_t> dims) {
  spec::Numbers numbers;
  for (const int64_t size : dims) {
    numbers.push_back(spec::Number::of_size(size));
  }
  return numbers;
}

/// `binder` is null at load.
std::optional<spec::Number> given_setting(const spec::Setting& setting, Node node,
                                          const Binder* binder) {
  if (const Operand input = setting.input ? node.input(*setting.input) : Operand()) {
    return binder != nullptr ? spec::number_from(binder->elements(input)) : spec::Number::unknown();
  }
  if (!node.has(setting.name)) {
    return std::nullopt;
  }
  if (!setting.choices.empty()) {
    return setting.index_of(node.text(setting.name));
  }
  return setting.dtype == DType::kFloat32
             ? spec::number_from(node.real(setting.name))
             : spec::Number{static_cast<double>(node.integer(setting.name))};
}

spec::Launch launch_of(const spec::Spec& spec, Node node, const Binder* binder) {
  spec::Arguments arguments;
  for (size_t index = 0; index < spec.inputs.size(); ++index) {
    const Operand input = node.input(index);
    spec::MaybeShape& shape = arguments.shapes.emplace_back();
    if (binder != nullptr) {
      shape = numbers_of(binder->dims(input));
    } else if (input.rank() >= 0) {
      shape = numbers_of(input.dims());
    }
  }
  for (const spec::Setting& setting : spec.settings) {
    arguments.settings.push_back(given_setting(setting, node, binder));
  }
  return plan_launch(spec, arguments);
}

/// Throws unless all that the shader's text holds is known.
void require_compile_time_values(const spec::Spec& spec, const spec::Launch& launch) {
  const auto require_known = [](spec::Number number, const std::string& what) {
    if (!number.is_known()) {
      spec::reject(what +
                   " is compiled in, but depends on a size that is not known at load; pin "
                   "that size under [dims], or use a parameter");
    }
  };
  for (size_t index = 0; index < spec.settings.size() && spec.settings[index].is_config; ++index) {
    require_known(launch.settings[index], spec.settings[index].label());
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    require_known(launch.workgroup_size[axis], "workgroup_size");
    require_known(launch.elements_per_thread[axis], "elements_per_thread");
  }
}

/// The compiler's errors, with the body's own name. Empty if it was not the compiler that failed.
std::string shader_errors(std::string_view message, std::string_view body_name) {
  const size_t first = message.find(kCompileErrorPrefix);
  if (first == std::string_view::npos) {
    return "";
  }
  std::string errors(message.substr(first + kCompileErrorPrefix.size()));
  const std::string_view label = UserShader::kBodyLabel;
  if (!errors.starts_with(label)) {
    errors +=
        "Check the signature of compute or main, and that no parameter's name is a GLSL word.";
  }
  for (size_t at = errors.find(label); at != std::string::npos; at = errors.find(label, at)) {
    errors.replace(at, label.size(), body_name);
    at += body_name.size();
  }
  errors.erase(errors.find_last_not_of('\n') + 1);
  return errors;
}

/// Builds it ahead of the partition's other kernels, so that its errors are known to be the user's.
void build_user_kernel(const KernelSpec& kernel, std::string_view body_name, Device& device) {
  const uint32_t buffers = kernel.binding_count();
  const Limits& limits = device.limits();
  if (buffers > limits.max_buffers_per_kernel) {
    spec::reject(fmt::format("it needs {} buffers, but the device binds at most {}", buffers,
                             limits.max_buffers_per_kernel));
  }
  const uint32_t threads = kernel.workgroup[0] * kernel.workgroup[1] * kernel.workgroup[2];
  if (threads > limits.max_threads) {
    spec::reject(fmt::format("its workgroup has {} threads, but the device runs at most {}",
                             threads, limits.max_threads));
  }
  const auto inspect = [buffers, limits](std::span<const uint32_t> spirv) {
    check_user_spirv(spirv, buffers, limits);
  };
  const Shader shader{kernel.name, kernel.source(), buffers, inspect};
  try {
    device.build({&shader, 1});
  } catch (const Error& error) {
    if (const std::string errors = shader_errors(error.what(), body_name); !errors.empty()) {
      spec::reject("its shader does not compile:\n" + errors);
    }
    throw;
  }
}

KernelSpec user_fill_kernel() {
  return {.name = "fill",
          .buffers = {writes("y", "uint")},
          .parameters = {{"uint", "count"}, {"uint", "bits"}},
          .body = "void main() { if (thread_index() < p.count) y(thread_index()) = p.bits; }"};
}

void lower_user_kernel(const UserShader& shader, Node node, KernelId kernel, KernelId fill,
                       Binder& binder) {
  const spec::Spec& spec = shader.spec();
  const spec::Launch launch = launch_of(spec, node, &binder);
  Grid grid{};
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    grid[axis] = static_cast<int64_t>(launch.workgroup_count[axis].value);
  }

  std::vector<Tensor> tensors;
  for (size_t index = 0; index < spec.outputs.size(); ++index) {
    const Tensor& y = tensors.emplace_back(binder.output(node.output(index)));
    if (spec.outputs[index].initial || element_count(grid) == 0) {
      binder.dispatch(fill, {y}, {y.size(), word_of(launch.initial_values[index], y.dtype)},
                      {ceil_div(y.size(), 256), 1, 1});
    }
  }
  for (size_t index = 0; index < spec.inputs.size(); ++index) {
    tensors.push_back(binder.input(node.input(index)));
  }
  const std::vector<Word> arguments = shader.arguments(launch, tensors);
  if (shader.watches_loops()) {
    tensors.push_back(binder.fault());
  }
  binder.dispatch(kernel, tensors, arguments, grid);
}

Lowering compile_user_kernel(Compiler& compiler, Node node) {
  try {
    const bool loops_are_limited = compiler.device().limits().max_loop_iterations < INT32_MAX;
    const auto shader = std::make_shared<const UserShader>(
        spec::parse_spec(node.text(spec::kSpecAttribute)), node, loops_are_limited);
    const spec::Launch launch = launch_of(shader->spec(), node, nullptr);
    require_compile_time_values(shader->spec(), launch);
    KernelSpec described = shader->kernel(node.text(spec::kBodyAttribute), launch);
    build_user_kernel(described, node.text(spec::kBodyNameAttribute), compiler.device());

    const KernelId kernel = compiler.kernel(std::move(described));
    const KernelId fill = compiler.kernel(user_fill_kernel());
    return [=](Binder& binder) { lower_user_kernel(*shader, node, kernel, fill, binder); };
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("node '{}' ({}::{}): {}", node.name(), node.domain(),
                                          node.op(), error.what()));
  }
}

}  // namespace

const Operator* find_user_operator(Node node) {
  static constexpr Operator kUserKernel{"", claim_any_type, compile_user_kernel};
  return node.has(spec::kSpecAttribute) ? &kUserKernel : nullptr;
}

}  // namespace tenon::gpu
