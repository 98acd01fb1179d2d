/* Runs a model that has one float32 input on a ramp of numbers, and prints its first output.
 * Usage: app_c MODEL */
#include <stdio.h>

#include "tenon/tenon.h"

static int64_t count_elements(const tenon_tensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) {
    count *= tensor->dims[axis];
  }
  return count;
}

/* Gives every placeholder the size 1, and fills the session's own memory. */
static tenon_error* fill_input(tenon_session* session, const tenon_port* port) {
  tenon_error* error = NULL;
  for (int32_t axis = 0; axis < port->rank && !error; ++axis) {
    if (port->dims[axis] == TENON_UNKNOWN) {
      error = tenon_session_set_placeholder(session, port->dim_names[axis], 1);
    }
  }
  tenon_tensor input;
  if (!error) {
    error = tenon_session_input_view(session, 0, &input);
  }
  for (int64_t index = 0; !error && index < count_elements(&input); ++index) {
    ((float*)input.data)[index] = (float)(index % 10) / 10;
  }
  return error;
}

static tenon_error* run(tenon_session* session, const tenon_model* model) {
  tenon_tensor output;
  tenon_error* error = fill_input(session, tenon_model_input(model, 0));
  if (!error) {
    error = tenon_session_run(session, NULL, 0);
  }
  if (!error) {
    error = tenon_session_output_view(session, 0, &output);
  }
  for (int64_t index = 0; !error && index < count_elements(&output); ++index) {
    printf("%g\n", ((const float*)output.data)[index]);
  }
  return error;
}

static int takes_and_gives_floats(const tenon_model* model) {
  return tenon_model_input_count(model) == 1 &&
         tenon_model_input(model, 0)->dtype == TENON_FLOAT32 &&
         tenon_model_output(model, 0)->dtype == TENON_FLOAT32;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: app_c MODEL\n", stderr);
    return 2;
  }
  tenon_runtime* runtime = NULL;
  tenon_model* model = NULL;
  tenon_session* session = NULL;
  const char* problem = NULL;

  tenon_error* error = tenon_runtime_create(NULL, &runtime);
  if (!error) {
    error = tenon_model_load(runtime, argv[1], NULL, &model);
  }
  if (!error) {
    error = tenon_session_create(model, &session);
  }
  if (!error && takes_and_gives_floats(model)) {
    error = run(session, model);
  } else if (!error) {
    problem = "this example needs a model with one float32 input and a float32 output";
  }
  problem = error ? tenon_error_message(error) : problem;
  if (problem) {
    fprintf(stderr, "%s\n", problem);
  }

  tenon_error_destroy(error);
  tenon_session_destroy(session);
  tenon_model_destroy(model);
  tenon_runtime_destroy(runtime);
  return problem ? 1 : 0;
}
