// Several nodes at a time: what backends fuse, what they must not, and small whole models.
#include "tools/cli/conform/examples.hpp"

namespace tenon::cli {
namespace {

constexpr const char* kChains = "n: 1, 16, 4097, 131";
constexpr const char* kFeatureMaps = "n C h w: 1 16 8 8, 1 33 7 9, 2 5 6 11";
constexpr const char* kTokens = "m K: 1 16, 16 64, 13 35";

constexpr TableRow kPatternRows[] = {
    {"Add Mul Max", "chain", "x = T[n]; OP(OP(OP(x, T[n]), const T[]), x)", kChains},
    {"Add Mul", "two-outputs", "x = T[n]; y = OP(x, T[n]); y; OP(y, x)", kChains},
    {"Add Mul", "diamond", "y = OP(T[n], T[n]); OP(OP(y, T[n]), OP(y, y))", kChains},
    {"Relu Sigmoid Tanh", "after-add", "OP(Add(T[n], T[n]))", kChains},
    {"Mul-Add", "plain", "Add(Mul(T[n], T[n]), T[n])", kChains},
    {"Mul-Add", "broadcast", "Add(Mul(T[m,1], const T[K]), T[2,m,K])", kTokens},
    {"Sub-Div", "reversed", "Div(2.0, Sub(5.0, T[n]))", kChains},
    {"Where", "compared", "x = T[n]; Where(Greater(x, 0.0), x, Mul(x, 0.25))", kChains},

    {"Relu Sigmoid HardSwish Gelu Swish LeakyRelu", "after-conv",
     "OP(Conv(T[n,C,h,w], const T[C,C,3,3], const T[C], pads=[1,1,1,1]))", kFeatureMaps},
    {"Conv", "depthwise-clip",
     "Clip(Conv(T[n,C,h,w], const T[C,1,3,3], const T[C], group=C, pads=[1,1,1,1]), 0.0, 1.5)",
     kFeatureMaps},
    {"Conv", "batch-norm",
     "y = Conv(T[n,C,h,w], const T[C,C,1,1]);"
     " Relu(BatchNormalization(y, const T[C], const T[C], const T[C], const T[C]{0.5,2}))",
     kFeatureMaps},
    {"Conv", "residual",
     "x = T[n,C,h,w]; Relu(Add(x, Conv(x, const T[C,C,3,3], const T[C], pads=[1,1,1,1])))",
     kFeatureMaps},
    {"Conv", "residual-after-relu", "x = T[n,C,h,w]; Add(Relu(Conv(x, const T[C,C,1,1])), x)",
     kFeatureMaps},
    {"Conv", "broadcast-residual", "Add(Conv(T[n,C,h,w], const T[C,C,1,1]), T[n,1,h,w])",
     kFeatureMaps},
    {"Conv", "also-an-output", "y = Conv(T[n,C,h,w], const T[C,C,1,1]); y; Relu(y)", kFeatureMaps},
    {"Conv", "two-readers", "y = Conv(T[n,C,h,w], const T[C,C,1,1]); Sub(Relu(y), y)",
     kFeatureMaps},
    {"Conv", "shared-weights", "k = const T[C,C,1,1]; Conv(Mul(Conv(T[n,C,h,w], k), 0.5), k)",
     kFeatureMaps},
    {"Conv", "padded-before", "Conv(Pad(T[n,C,h,w], [0,0,0,1,0,0,1,2]), const T[C,C,3,3])",
     kFeatureMaps},
    {"Conv", "pool",
     "MaxPool(Relu(Conv(T[n,C,h,w], const T[C,C,3,3])), kernel_shape=[2,2], strides=[2,2])",
     kFeatureMaps},
    {"Conv", "concat",
     "x = T[n,C,h,w]; y = Concat(Conv(x, const T[3,C,1,1]), x, Conv(x, const T[16,C,1,1]), axis=1);"
     " Relu(y)",
     kFeatureMaps},
    {"Conv", "to-tokens",
     "Transpose(Reshape(Conv(T[n,C,6,4], const T[C,C,2,2], strides=[2,2]), [0,C,6]), perm=[0,2,1])",
     kFeatureMaps},
    {"Conv", "squeeze-excite",
     "x = Conv(T[n,C,h,w], const T[C,C,1,1]); s = Relu(Conv(GlobalAveragePool(x), const "
     "T[4,C,1,1]));"
     " Mul(x, Sigmoid(Conv(s, const T[C,4,1,1], const T[C])))",
     kFeatureMaps},

    {"Relu Gelu Tanh", "after-linear", "OP(Add(MatMul(T[2,m,K], const T[K,K]), const T[K]))",
     kTokens},
    {"MatMul", "residual-norm",
     "x = T[m,K]; y = Add(Add(MatMul(x, const T[K,K]), const T[K]), x);"
     " LayerNormalization(y, const T[K], const T[K])",
     kTokens},
    {"MatMul", "subtracted", "Sub(T[m,K], MatMul(T[m,K], const T[K,K]))", kTokens},
    {"MatMul", "scaled-after-bias",
     "Mul(Add(MatMul(T[m,K], const T[K,K]), const T[K]), const T[K])", kTokens},
    {"MatMul", "transposed", "MatMul(T[2,m,K], Transpose(T[2,m,K], perm=[0,2,1]))", kTokens},
    {"MatMul", "gated",
     "x = T[m,K]; Mul(Swish(MatMul(x, const T[K,24])), MatMul(x, const T[K,24]))", kTokens},
    {"MatMul", "split", "q, k = Split(MatMul(T[m,K], const T[K,34]), [17,17], axis=1); Mul(q, k)",
     kTokens},
    {"Softmax", "spelt-out",
     "x = T[m,K]; e = Exp(Sub(x, ReduceMax(x, [1]))); Div(e, ReduceSum(e, [1]))", kTokens},
    {"Softmax", "masked", "Softmax(Add(Mul(T[2,m,K], 0.125), T[1,1,K]{-9,0}))", kTokens},

    {"Slice", "then-arithmetic",
     "x = T[m,34]; Add(Slice(x, [1], [18], [1]), Neg(Slice(x, [33], [0], [1], [-2])))", kTokens},
    {"Transpose", "then-reshape", "Relu(Reshape(Transpose(T[m,5,7], perm=[0,2,1]), [0,35]))",
     kTokens},
    {"Reshape", "beside-its-source", "x = Neg(T[m,6]); Reshape(x, [0,2,3]); Relu(x)", kTokens},
    {"Expand", "then-arithmetic", "x = Expand(T[m,1], [1,K]); x; Add(x, T[m,K])", kTokens},
    {"Reshape", "by-input-shape", "x = T[m,K]; Add(Reshape(Relu(Transpose(x)), Shape(x)), x)",
     "K m: 16 1, 35 13"},
    {"NonZero", "then-gather", "x = T[n]; Gather(x, NonZero(Greater(x, 0.0)))", kChains},
};

constexpr TableRow kQuantisedRows[] = {
    {"Conv", "per-channel",
     "x = DequantizeLinear(T[n,C,h,w]{0,127}, const f32[]{0.02}, const T[]{60});"
     " k = DequantizeLinear(const i8[C,C,3,3]{-127,127}, const f32[C]{0.001,0.002}, axis=0);"
     " QuantizeLinear(Conv(x, k, pads=[1,1,1,1]), const f32[]{0.05}, const T[]{64})",
     kFeatureMaps, "u8 i8"},
    {"Conv", "bias-relu",
     "x = DequantizeLinear(T[n,C,h,w]{0,127}, const f32[]{0.03125}, const T[]{60});"
     " k = DequantizeLinear(const i8[C,C,1,1]{-127,127}, const f32[]{0.00390625});"
     " b = DequantizeLinear(const i32[C]{-2000,2000}, const f32[]{0.0001220703125});"
     " QuantizeLinear(Relu(Conv(x, k, b)), const f32[]{0.05}, const T[]{0})",
     kFeatureMaps, "u8 i8"},
    {"MatMul", "weights",
     "x = DequantizeLinear(T[m,K]{0,127}, const f32[]{0.02}, const T[]{60});"
     " k = DequantizeLinear(const i8[K,17]{-127,127}, const f32[]{0.004}, const i8[]{0});"
     " QuantizeLinear(MatMul(x, k), const f32[]{0.05}, const T[]{64})",
     kTokens, "u8 i8"},
    {"MatMul", "weights-only",
     "MatMul(f32[m,64], DequantizeLinear(const T[64,K], const f32[2,K]{0.02,0.1}, axis=0,"
     " block_size=32))",
     kTokens, "i8 i4"},
    {"Add Mul", "two-scales",
     "x = DequantizeLinear(T[n]{0,127}, const f32[]{0.02}, const T[]{60});"
     " y = DequantizeLinear(T[n]{0,127}, const f32[]{0.03}, const T[]{70});"
     " QuantizeLinear(OP(x, y), const f32[]{0.04}, const T[]{64})",
     kChains, "u8 i8"},
    {"Relu Sigmoid GlobalAveragePool", "plain",
     "x = DequantizeLinear(T[n,C,h,w]{0,127}, const f32[]{0.04}, const T[]{60});"
     " QuantizeLinear(OP(x), const f32[]{0.01}, const T[]{20})",
     kFeatureMaps, "u8 i8"},
};

constexpr TableRow kModelRows[] = {
    {"perceptron", "classifier",
     "x = Relu(Gemm(T[n,50], const T[33,50], const T[33], transB=1));"
     " x = Tanh(Gemm(x, const T[17,33], const T[17], transB=1));"
     " Softmax(Gemm(x, const T[10,17], const T[10], transB=1))",
     "n: 1, 9", "f32"},
    {"residual-network", "classifier",
     "x = Relu(Conv(T[n,3,h,w], const T[16,3,7,7], const T[16], strides=[2,2], pads=[3,3,3,3]));"
     " x = MaxPool(x, kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]);"
     " y = Relu(Conv(x, const T[16,16,3,3], const T[16], pads=[1,1,1,1]));"
     " x = Relu(Add(Conv(y, const T[16,16,3,3], const T[16], pads=[1,1,1,1]), x));"
     " y = Relu(Conv(x, const T[24,16,3,3], const T[24], strides=[2,2], pads=[1,1,1,1]));"
     " y = Conv(y, const T[24,24,3,3], const T[24], pads=[1,1,1,1]);"
     " x = Relu(Add(y, Conv(x, const T[24,16,1,1], strides=[2,2])));"
     " Gemm(Flatten(GlobalAveragePool(x)), const T[40,24], const T[40], transB=1)",
     "n h w: 1 32 32, 2 23 37", "f32"},
    {"inverted-residuals", "features",
     "x = HardSwish(Conv(T[n,3,h,w], const T[8,3,3,3], const T[8], strides=[2,2], pads=[1,1,1,1]));"
     " y = Clip(Conv(x, const T[40,8,1,1], const T[40]), 0.0, 6.0);"
     " y = Clip(Conv(y, const T[40,1,3,3], const T[40], group=40, pads=[1,1,1,1]), 0.0, 6.0);"
     " x = Add(x, Conv(y, const T[8,40,1,1], const T[8]));"
     " y = Swish(Conv(x, const T[24,8,1,1], const T[24]));"
     " y = Swish(Conv(y, const T[24,1,5,5], const T[24], group=24, strides=[2,2], pads=[2,2,2,2]));"
     " y = Mul(y, HardSigmoid(Conv(ReduceMean(y, [2,3]), const T[24,24,1,1])));"
     " Conv(y, const T[12,24,1,1], const T[12])",
     "n h w: 1 32 32, 2 23 37", "f32"},
    {"u-net", "segments",
     "x = Relu(Conv(T[n,3,h,w], const T[8,3,3,3], const T[8], pads=[1,1,1,1]));"
     " y = AveragePool(x, kernel_shape=[2,2], strides=[2,2]);"
     " y = LeakyRelu(InstanceNormalization(Conv(y, const T[12,8,3,3], pads=[1,1,1,1]),"
     " const T[12], const T[12]));"
     " up = ConvTranspose(y, const T[12,4,2,2], strides=[2,2]);"
     " x = Concat(x, up, Resize(y, _, [1.0,1.0,2.0,2.0], mode='linear'), axis=1);"
     " Sigmoid(Conv(x, const T[2,24,1,1]))",
     "n h w: 1 16 16, 2 10 14", "f32"},
    {"transformer", "encoder",
     "x = LayerNormalization(Gather(const T[50,32], i64[n,s]{0,49}), const T[32]{0.5,1});"
     " q = Transpose(Reshape(MatMul(x, const T[32,32]), [0,0,4,8]), perm=[0,2,1,3]);"
     " k = Transpose(Reshape(MatMul(x, const T[32,32]), [0,0,4,8]), perm=[0,2,3,1]);"
     " v = Transpose(Reshape(MatMul(x, const T[32,32]), [0,0,4,8]), perm=[0,2,1,3]);"
     " y = MatMul(Softmax(Add(Mul(MatMul(q, k), 0.375), T[n,1,1,s]{-4,0})), v);"
     " y = MatMul(Reshape(Transpose(y, perm=[0,2,1,3]), [0,0,32]), const T[32,32]);"
     " x = LayerNormalization(Add(x, y), const T[32], const T[32]);"
     " y = Gelu(Add(MatMul(x, const T[32,72]), const T[72]));"
     " LayerNormalization(Add(x, MatMul(y, const T[72,32])), const T[32], const T[32])",
     "n s: 1 1, 1 32, 2 13", "f32"},
    {"transformer", "decoder",
     "x = T[n,s,32]; y = RMSNormalization(x, const T[32]{0.5,1});"
     " y, keys, values = Attention(MatMul(y, const T[32,32]), MatMul(y, const T[32,16]),"
     " MatMul(y, const T[32,16]), _, T[n,2,t,8], T[n,2,t,8], q_num_heads=4, kv_num_heads=2);"
     " x = Add(x, MatMul(y, const T[32,32])); y = RMSNormalization(x, const T[32]{0.5,1});"
     " y = Mul(Swish(MatMul(y, const T[32,48])), MatMul(y, const T[32,48]));"
     " Add(x, MatMul(y, const T[48,32]))",
     "n s t: 1 7 0, 1 1 7, 2 1 8", "f32"},
};

}  // namespace

std::span<const TableRow> pattern_table() {
  return kPatternRows;
}

std::span<const TableRow> quantised_table() {
  return kQuantisedRows;
}

std::span<const TableRow> model_table() {
  return kModelRows;
}

}  // namespace tenon::cli
