/* A plugin's private library; and, on its own, a library that is no plugin. */
const char* sample_support_version(void) {
  return "2.0";
}
