// MatMul and Gemm.
#include "cpu/ops/encoded_weights.hpp"
#include "cpu/ops/epilogue.hpp"
#include "cpu/ops/multiplier.hpp"

namespace tenon::cpu {
namespace {

/// A slice at a time, so that the file's pages and their packed copy are never both resident.
void pack_constant_matrix(const Machine& machine, Operand b, bool transposes, Factors factors,
                          float* packed) {
  const int64_t depth = b.dim(transposes ? 1 : 0);
  const int64_t columns = b.dim(transposes ? 0 : 1);
  for (int64_t done = 0; done < depth * columns;) {
    const MappedConstant source(b, true);
    const float* slice = source.view().elements<float>().data() + done;
    const auto lines_in_slice = [&](int64_t length) {
      const int64_t left = (depth * columns - done) / length;
      const int64_t fitting = ceil_div(MappedConstant::kSliceBytes, length * kFloatBytes);
      return source.is_in_file() ? std::min(left, round_up(fitting, kWidestPanel)) : left;
    };
    MatrixView part{slice, depth, columns, columns, 1};
    if (transposes != source.is_transposed()) {
      part = {slice, depth, lines_in_slice(depth), 1, depth};
      pack_matrix(machine, factors, part,
                  packed + packed_size(machine, factors, depth, done / depth));
    } else if (factors == Factors::kFloat32) {
      part.rows = lines_in_slice(columns);
      pack_rows(machine, part, done / columns, depth, packed);
    } else {
      pack_matrix(machine, factors, part, packed);
    }
    done += part.rows * part.columns;
  }
}

MatrixView last_two_axes(const Tensor& tensor, const float* data) {
  return {data, tensor.dims[-2], tensor.dims[-1], tensor.strides[-2], tensor.strides[-1]};
}

/// The offset of the index-th matrix in a stack.
int64_t matrix_offset(const Tensor& stack, int64_t index) {
  int64_t offset = 0;
  for (int axis = stack.rank() - 3; axis >= 0; --axis) {
    offset += index % stack.dims[axis] * stack.strides[axis];
    index /= stack.dims[axis];
  }
  return offset;
}

/// A MatMul or a Gemm, with what it has absorbed.
class MatrixKernel {
 public:
  MatrixKernel(Compiler& compiler, Node node, bool transposes_a, bool transposes_b,
               Epilogue epilogue)
      : a_(node.input(0)),
        b_(node.input(1)),
        result_(node.output()),
        transposes_a_(transposes_a),
        transposes_b_(transposes_b),
        epilogue_(std::move(epilogue)) {
    epilogue_.absorb_readers(compiler);
    encoded_ = keep_encoded(compiler, b_, transposes_b ? 0 : 1);
    if (!encoded_ && b_.is_constant() && b_.rank() == 2) {
      const Machine& machine = compiler.machine();
      const int64_t depth = b_.dim(transposes_b ? 1 : 0);
      const int64_t columns = b_.dim(transposes_b ? 0 : 1);
      factors_ = choose_factors(machine, depth, columns);
      packed_ = compiler.derive(b_, transposes_b ? "transposed panels" : "panels",
                                packed_size(machine, factors_, depth, columns), [&](float* to) {
                                  pack_constant_matrix(machine, b_, transposes_b, factors_, to);
                                });
    }
  }

  void operator()(Binder& binder) const {
    if (packed_ != nullptr || binder.dims(b_).size() == 2) {
      bind_one_matrix(binder);
    } else {
      bind_stack(binder);
    }
  }

 private:
  /// With one right-hand side, the rows of a can be taken in whatever order they lie in.
  void bind_one_matrix(Binder& binder) const {
    Tensor a = binder.input(a_);
    if (transposes_a_) {
      a = a.permuted({1, 0});
    }
    Order order = a.order();
    order.erase(
        static_cast<int>(std::find(order.begin(), order.end(), a.rank() - 1) - order.begin()));
    order.push_back(a.rank() - 1);
    a = transposes_a_ ? binder.arranged(a, order) : binder.input(a_, order);

    const int64_t depth = a.dims[-1];
    const int64_t columns = binder.dims(result_)[-1];
    const Address packed_now = packed_ == nullptr && !encoded_ ? pack_at_run(binder) : Address{};
    const Finish finish = epilogue_.bind(binder, order);
    const Product shape{.rows = a.dims.product(0, a.rank() - 1),
                        .columns = columns,
                        .depth = depth,
                        .a_rows = depth,
                        .b = packed_,
                        .c_rows = columns};
    if (encoded_) {
      bind_encoded_product(binder, shape, a.address, *encoded_, finish);
      return;
    }
    const Multiplier multiplier(binder, factors_, shape.rows, depth);
    binder.step("gemm", shape.flops(), [=, a = a.address](const Frame& frame) {
      Product product = shape;
      product.output = finish.at(frame);
      product.a = frame.data(a);
      if (packed_now) {
        product.b = frame.data(packed_now);
      }
      multiplier.on_all_threads(frame, product);
    });
  }

  Address pack_at_run(Binder& binder) const {
    const Tensor b = transposes_b_ ? binder.input(b_).permuted({1, 0}) : binder.input(b_);
    const Machine& machine = binder.machine();
    const Address packed =
        binder.temporary(b.dtype, {packed_size(machine.isa, b.dims[0], b.dims[1])}).address;
    binder.step("pack", 0, [=, &machine](const Frame& frame) {
      pack_matrix(machine, last_two_axes(b, frame.data(b)), frame.data(packed));
    });
    return packed;
  }

  void bind_stack(Binder& binder) const {
    Tensor a = binder.input(a_);
    Tensor b = binder.input(b_);
    if (a.strides[-1] != 1 && a.dims[-1] != 1) {
      a = binder.plain(a_);
    }
    const Dims result = binder.dims(result_);
    const int batch_axes = result.size() - (a.rank() > 1 ? 1 : 0) - (b.rank() > 1 ? 1 : 0);
    const int64_t rows = a.rank() > 1 ? a.dims[-2] : 1;
    const int64_t depth = a.dims[-1];
    if (b.rank() == 1) {
      b.dims.push_back(1);
      b.strides.push_back(1);
    }
    const int64_t columns = b.dims[-1];
    const auto stacked = [&](const Tensor& tensor, int64_t height, int64_t width) {
      Dims dims(std::span(result.begin(), batch_axes));
      dims.push_back(height);
      dims.push_back(width);
      return tensor.broadcast_to(dims);
    };
    a = stacked(a, rows, depth);
    b = stacked(b, depth, columns);

    const Machine& machine = binder.machine();
    const int64_t count = result.product(0, batch_axes);
    const bool has_lines = b.strides[-1] == 1 || b.strides[-2] == 1;
    const Factors factors = has_lines ? choose_factors(machine, depth, columns) : Factors::kFloat32;
    const Multiplier multiplier(binder, factors, rows, depth);
    const Workspace panels =
        binder.workspace(packed_size(machine, factors, depth, columns) * a.element_bytes());
    const Finish finish = epilogue_.bind(binder, plain_order(result.size()));
    const Product shape{.rows = rows,
                        .columns = columns,
                        .depth = depth,
                        .a_rows = a.strides[-2],
                        .c_rows = columns};
    binder.step("batched_gemm", capped_product({count, shape.flops()}),
                [=, &machine](const Frame& frame) {
                  const bool splits_each = count < machine.pool.size();
                  const auto run = [&](int64_t begin, int64_t end, int worker) {
                    float* packed = frame.data(panels, worker);
                    for (int64_t index = begin; index < end; ++index) {
                      const int64_t b_offset = matrix_offset(b, index);
                      if (index == begin || b_offset != matrix_offset(b, index - 1)) {
                        pack_matrix_here(machine, factors,
                                         last_two_axes(b, frame.data(b) + b_offset), packed);
                      }
                      Product product = shape;
                      product.output = finish.at(frame).moved(index * rows * columns, 0);
                      product.a = frame.data(a) + matrix_offset(a, index);
                      product.b = packed;
                      if (splits_each) {
                        multiplier.on_all_threads(frame, product);
                      } else {
                        multiplier.here(frame, worker, product);
                      }
                    }
                  };
                  frame.parallel(count, splits_each ? 0 : shape.cost(), run);
                });
  }

  Operand a_;
  Operand b_;
  Operand result_;
  bool transposes_a_;
  bool transposes_b_;
  Epilogue epilogue_;
  Factors factors_ = Factors::kFloat32;
  const float* packed_ = nullptr;
  std::optional<EncodedMatrix> encoded_;
};

/// Negative when it is not known or is too great to list, or b may be a vector.
int64_t column_count(Operand b, bool transposed) {
  const int64_t columns = b.rank() >= 2 ? b.dim(transposed ? -2 : -1) : -1;
  return may_list(b, columns) ? columns : -1;
}

Kernel compile_matmul(Compiler& compiler, Node node) {
  return MatrixKernel(compiler, node, false, false,
                      Epilogue(node.output(), -1, column_count(node.input(1), false)));
}

int64_t gemm_columns(Node node) {
  return column_count(node.input(1), node.integer("transB") != 0);
}

bool has_constant_bias(Node gemm) {
  return gemm.input(2) &&
         Epilogue::is_per_channel(gemm.input(2), gemm.output(), -1, gemm_columns(gemm));
}

Refusal claim_gemm(Node node) {
  if (node.real("alpha") != 1 && gemm_columns(node) < 0) {
    return "alpha needs a known number of columns";
  }
  if (node.input(2) && node.real("beta") != 1 && !has_constant_bias(node)) {
    return "beta needs C to be a constant row";
  }
  return claim_floats(node);
}

Kernel compile_gemm(Compiler& compiler, Node node) {
  Epilogue epilogue(node.output(), -1, gemm_columns(node));
  epilogue.scale_by(node.real("alpha"));
  if (!has_constant_bias(node)) {
    epilogue.add_tensor(node.input(2));
  } else if (node.real("beta") != 0) {
    epilogue.add_constant(compiler, node.input(2), node.real("beta"));
  }
  return MatrixKernel(compiler, node, node.integer("transA") != 0, node.integer("transB") != 0,
                      std::move(epilogue));
}

const Family kMatrixProducts{
    {"Gemm", claim_gemm, compile_gemm},
    {"MatMul", claim_floats, compile_matmul},
};

}  // namespace
}  // namespace tenon::cpu
