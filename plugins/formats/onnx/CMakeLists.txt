find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
if(NOT PROTOZERO_INCLUDE_DIR)
  message(STATUS "Leaving out the ONNX format: protozero was not found")
  return()
endif()

tenon_add_plugin(onnx SOURCES
  emitter.cpp importer.cpp node_order.cpp plugin.cpp proto.cpp tensors.cpp upgrade.cpp)
target_include_directories(tenon_onnx PRIVATE ../common ${PROJECT_SOURCE_DIR}/sdk)
target_include_directories(tenon_onnx SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
