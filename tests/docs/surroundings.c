/* The surroundings of the manual's C blocks; see test_native_examples.py. */
#include <stdio.h>

#include "tenon/tenon.h"

tenon_model* load_in_c(tenon_runtime* runtime) {
  // EXAMPLE api.md: tenon_model_load
  return model;
}
