// What differs between int and uint.

uint divide(uint a, uint b) { return b == 0u ? 0u : a / max(b, 1u); }

int divide(int a, int b) {
  int size = int(divide(uint(abs(a)), uint(abs(b))));
  return (a ^ b) < 0 ? -size : size;
}

uint shift_left(uint a, uint by) { return by < 32u ? a << by : 0u; }
uint shift_right(uint a, uint by) { return by < 32u ? a >> by : 0u; }
