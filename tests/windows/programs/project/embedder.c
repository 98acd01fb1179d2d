/* An application in a legacy code page. It loads libtenon, runs a model on a matrix of ones, prints
 * the first element of its output, and frees the library again. Usage: embedder LIBTENON MODEL */
#include <stdio.h>
#include <windows.h>

#include "tenon/tenon.h"

#define CALL(name) ((__typeof__(&name))(void*)GetProcAddress(library, #name))

static HMODULE library;

static void check(tenon_error* error) {
  if (error != NULL) {
    fprintf(stderr, "%s\n", CALL(tenon_error_message)(error));
    exit(1);
  }
}

int wmain(int count, wchar_t** arguments) {
  library = count == 3 ? LoadLibraryW(arguments[1]) : NULL;
  if (library == NULL || GetACP() == CP_UTF8) {
    return 2;
  }
  char path[1024];
  WideCharToMultiByte(CP_UTF8, 0, arguments[2], -1, path, sizeof path, NULL, NULL);

  tenon_runtime* runtime = NULL;
  tenon_model* model = NULL;
  tenon_session* session = NULL;
  tenon_tensor tensor;
  check(CALL(tenon_runtime_create)(NULL, &runtime));
  check(CALL(tenon_model_load)(runtime, path, NULL, &model));
  check(CALL(tenon_session_create)(model, &session));
  check(CALL(tenon_session_input_view)(session, 0, &tensor));
  for (int64_t index = 0; index < tensor.dims[0] * tensor.dims[1]; ++index) {
    ((float*)tensor.data)[index] = 1;
  }
  check(CALL(tenon_session_run)(session, NULL, 0));
  check(CALL(tenon_session_output_view)(session, 0, &tensor));
  printf("%g\n", *(const float*)tensor.data);

  CALL(tenon_session_destroy)(session);
  CALL(tenon_model_destroy)(model);
  CALL(tenon_runtime_destroy)(runtime);
  FreeLibrary(library);
  Sleep(100); /* for the cpu backend's threads to run on */
  return 0;
}
