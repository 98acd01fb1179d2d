void compute(uint index) {
  vec4 sum = a_at4(index) + p.alpha * b_at4(index);
#if ACTIVATION == ACTIVATION_relu
  sum = max(sum, 0.0);
#endif
  y_set4(index, sum);
}
