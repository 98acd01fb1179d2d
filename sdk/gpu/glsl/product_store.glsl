// What follows the sum in a matrix product: scaling, the bias and the epilogue.

#if WIDTH == 4
#define Item vec4
#else
#define Item float
#endif

// `index` counts floats from the start of the output.
Item finish(Item sum, uint index, uint row, uint channel) {
#if SCALED
  sum *= p.alpha;
#endif
#if BIAS == BIAS_BY_CHANNEL
  sum += bias(channel / WIDTH);
#elif BIAS == BIAS_BROADCAST
  uint at = row * p.bias_row + channel * p.bias_column;
#if WIDTH == 4
  uint next = p.bias_column;
  sum += p.beta * vec4(bias(at), bias(at + next), bias(at + 2 * next), bias(at + 3 * next));
#else
  sum += p.beta * bias(at);
#endif
#endif
  return epilogue(sum, index, channel);
}
