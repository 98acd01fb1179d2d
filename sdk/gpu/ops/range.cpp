// Range. Its three inputs decide a shape, so they are known at bind.
#include "gpu/binder.hpp"
#include "gpu/values.hpp"
#include "tenon/numeric.hpp"

namespace tenon::gpu {
namespace {

Refusal claim_range(Node node) {
  return claim_types(node, is_computable);
}

Lowering compile_range(Compiler& compiler, Node node) {
  const DType dtype = node.output().dtype();
  KernelSpec spec{.name = "range",
                  .buffers = {writes("y", cell_type(dtype)), reads("terms", cell_type(dtype))},
                  .parameters = {{"uint", "count"}}};
  define_values(spec, dtype);
  spec.body = R"(void main() {
  if (thread_index() >= p.count) return;
  VALUE steps = )" +
              converted(DType::kUint32, dtype, "thread_index()") + R"(;
  y(thread_index()) = CELL_OF(add(VALUE_OF(terms(0)), multiply(steps, VALUE_OF(terms(1)))));
})";

  return [node, dtype, kernel = compiler.kernel(std::move(spec))](Binder& binder) {
    std::vector<Word> start_and_delta;
    for (const Operand term : {node.input(0), node.input(2)}) {
      const uint64_t bits = read_bits(dtype, binder.elements(term).data(), 0);
      for (int shift = 0; shift < bits_of(dtype); shift += 32) {
        start_and_delta.emplace_back(static_cast<uint32_t>(bits >> shift));
      }
    }
    const Tensor y = binder.output(node.output());
    binder.dispatch(kernel, {y, binder.table(start_and_delta, dtype)}, {y.size()},
                    {ceil_div(y.size(), 256), 1, 1});
  };
}

const Family kRange{{"Range", claim_range, compile_range}};

}  // namespace
}  // namespace tenon::gpu
