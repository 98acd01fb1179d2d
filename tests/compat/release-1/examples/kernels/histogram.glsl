void main() {
  uint index = gl_GlobalInvocationID.x;
  if (index < bytes_size()) counts_add(bytes_get(index) * p.bins / 256u, 1u);
}
