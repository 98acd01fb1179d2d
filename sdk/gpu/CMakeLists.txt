# Debian's shared shaderc lacks symbols, and its "combined" archive leaves out glslang.
find_path(SHADERC_INCLUDE_DIR shaderc/shaderc.h)
find_library(SHADERC_ARCHIVE shaderc_combined)
if(NOT SHADERC_INCLUDE_DIR OR NOT (SHADERC_ARCHIVE OR WIN32))
  message(STATUS "Leaving out the GPU backends: they need shaderc")
  return()
endif()

set(archives "")
if(SHADERC_ARCHIVE)
  set(archives ${SHADERC_ARCHIVE})
else()
  message(STATUS "The GPU backends will load shaderc at run time: its archive was not found")
  set_source_files_properties(shaderc.cpp PROPERTIES COMPILE_DEFINITIONS TENON_SHADERC_IS_A_DLL)
endif()
foreach(name glslang MachineIndependent GenericCodeGen OSDependent OGLCompiler SPIRV
             SPIRV-Tools-opt SPIRV-Tools)
  find_library(SHADERC_${name}_ARCHIVE
    ${CMAKE_STATIC_LIBRARY_PREFIX}${name}${CMAKE_STATIC_LIBRARY_SUFFIX})
  if(SHADERC_${name}_ARCHIVE)
    list(APPEND archives ${SHADERC_${name}_ARCHIVE})
  endif()
endforeach()
if(archives AND CMAKE_LINK_GROUP_USING_RESCAN_SUPPORTED)
  list(JOIN archives "," group)
  set(archives "$<LINK_GROUP:RESCAN,${group}>")
endif()

include(SpirvCross.cmake)

file(GLOB shaders CONFIGURE_DEPENDS glsl/*.glsl)
add_custom_command(OUTPUT glsl_files.inc
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/glsl -DOUTPUT=glsl_files.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
  DEPENDS Embed.cmake ${shaders})
set_source_files_properties(glsl.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Objects, since nothing refers to an operator's file: an archive would lose it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp ops/*.cpp)
add_library(tenon_gpu OBJECT ${sources} glsl_files.inc)
target_include_directories(tenon_gpu PUBLIC .. PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(tenon_gpu SYSTEM PRIVATE ${SHADERC_INCLUDE_DIR})
target_include_directories(tenon_gpu SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
target_link_libraries(tenon_gpu PUBLIC
  tenon_sdk tenon_os tenon_spec fmt::fmt Threads::Threads ${archives})
