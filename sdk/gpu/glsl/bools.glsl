// The order of bool.
bool maximum(bool a, bool b) { return a || b; }
bool minimum(bool a, bool b) { return a && b; }
