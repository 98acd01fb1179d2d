#include "core/base/error.hpp"
#include "tenon/tenon.h"

tenon_code TENON_CALL tenon_error_code(const tenon_error* error) {
  return error != nullptr ? error->code : 0;
}

const char* TENON_CALL tenon_error_message(const tenon_error* error) {
  return error != nullptr ? error->message.c_str() : "";
}

void TENON_CALL tenon_error_destroy(tenon_error* error) {
  tenon::destroy_error(error);
}
