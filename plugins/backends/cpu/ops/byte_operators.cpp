#include "cpu/ops/byte_operators.hpp"

#include "cpu/ops/activation.hpp"
#include "cpu/ops/pooling.hpp"

namespace tenon::cpu {
namespace {

bool reads_variable_bytes(const QuantisedGroup& group, size_t index) {
  const std::optional<Quantisation> input = group.input(index);
  return input && !input->bytes.is_constant();
}

/// The kernels subtract a zero point after scaling. If one step of an input is very many steps of
/// the result, the rounding of that difference would show.
bool rounds_within_a_step(const BytePair& rule, bool multiplies) {
  constexpr float kMostSteps = 4096;
  const float first = rule.terms[0].scale;
  const float second = rule.terms[1].scale;
  return (multiplies ? first * second * UINT8_MAX : first + second) <= kMostSteps;
}

Kernel byte_pair(const QuantisedPair& pair, Node centre) {
  return [=](Binder& binder) {
    binder.attribute_steps_to(centre);
    const bool multiplies = centre.is("Mul");
    const Dims dims = binder.dims(pair.output());
    const Tensor first = binder.input(pair.input(0));
    const Tensor second = binder.input(pair.input(1));
    const Order order = (first.dims == dims ? first : second).broadcast_to(dims).order();
    const Tensor left = binder.arranged(first.broadcast_to(dims), order);
    const Tensor right = binder.arranged(second.broadcast_to(dims), order);
    const Address output = binder.output(pair.output(), order).address;
    const QuantiseKernels& kernels = quantise_kernels(binder.isa());
    const QuantiseKernels::Combine combine = multiplies ? kernels.multiply : kernels.add;

    binder.step(multiplies ? "byte_mul" : "byte_add", dims.product(),
                [=, rule = pair.rule()](const Frame& frame) {
                  frame.parallel(dims.product(), 2, [&](int64_t begin, int64_t end, int) {
                    combine(rule, frame.data<uint8_t>(left) + begin,
                            frame.data<uint8_t>(right) + begin, frame.data<uint8_t>(output) + begin,
                            end - begin);
                  });
                });
  };
}

/// The largest byte stands for the largest number, so it serves if both sides agree on the meaning.
std::optional<Node> quantiser_like_input(const Compiler& compiler, const QuantisedGroup& group) {
  const std::optional<Node> quantiser = sole_quantiser(compiler, group.centre.output());
  if (!quantiser) {
    return std::nullopt;
  }
  const Quantisation before = *group.input(0);
  const Quantisation after = *Quantisation::of(*quantiser);
  const bool agree = before.bytes.dtype() == after.bytes.dtype() && before.scale == after.scale &&
                     before.zero_point == after.zero_point;
  return agree ? quantiser : std::nullopt;
}

}  // namespace

bool is_byte_pair(const QuantisedGroup& group) {
  return (group.centre.is("Add") || group.centre.is("Mul")) && reads_variable_bytes(group, 0) &&
         reads_variable_bytes(group, 1);
}

bool is_byte_pool(const QuantisedGroup& group) {
  return is_plain_max_pool(group.centre) && reads_variable_bytes(group, 0);
}

std::optional<QuantisedPair> QuantisedPair::match(const Compiler& compiler,
                                                  const QuantisedGroup& group) {
  if (!is_byte_pair(group)) {
    return std::nullopt;
  }
  std::optional<Node> clamp = compiler.sole_reader(group.centre.output());
  const std::optional<Activation> activation = clamp ? activation_of(*clamp) : std::nullopt;
  if (!activation || activation->kind != Activation::Kind::kClamp) {
    clamp.reset();
  }
  const std::optional<Node> quantiser =
      sole_quantiser(compiler, clamp.value_or(group.centre).output());
  if (!quantiser) {
    return std::nullopt;
  }
  const QuantisedPair pair(group, clamp, *quantiser);
  if (!rounds_within_a_step(pair.rule(), group.centre.is("Mul"))) {
    return std::nullopt;
  }
  return pair;
}

QuantisedPair::QuantisedPair(const QuantisedGroup& group, std::optional<Node> clamp, Node quantiser)
    : group_(group), clamp_(clamp), quantiser_(quantiser) {
  const Quantisation result = *Quantisation::of(quantiser);
  rule_ = {{group.input(0)->in_steps_of(result.scale),
            group.input(1)->in_steps_of(group.centre.is("Mul") ? 1 : result.scale)},
           result.levels(clamp ? *activation_of(*clamp) : Activation())};
}

void QuantisedPair::absorb(Compiler& compiler, Node first) const {
  group_.absorb(compiler, first);
  if (clamp_) {
    compiler.absorb(*clamp_);
  }
  compiler.absorb(quantiser_);
}

Kernel compile_byte_group(Compiler& compiler, const QuantisedGroup& group, Node first) {
  if (const std::optional<QuantisedPair> pair = QuantisedPair::match(compiler, group)) {
    pair->absorb(compiler, first);
    return byte_pair(*pair, group.centre);
  }
  if (const auto quantiser =
          is_byte_pool(group) ? quantiser_like_input(compiler, group) : std::nullopt) {
    group.absorb(compiler, first);
    compiler.absorb(*quantiser);
    return byte_max_pool(group.centre, first.input(0), quantiser->output());
  }
  return nullptr;
}

}  // namespace tenon::cpu
