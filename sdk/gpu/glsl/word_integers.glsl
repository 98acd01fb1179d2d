// What int and uint have in common, for a type T.
T add(T a, T b) { return a + b; }
T subtract(T a, T b) { return a - b; }
T multiply(T a, T b) { return a * b; }
bool less(T a, T b) { return a < b; }
