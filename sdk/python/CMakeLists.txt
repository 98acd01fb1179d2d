# The package is put together in python/tenon of the build tree, for PYTHONPATH. scikit-build-core,
# which sets SKBUILD, also installs it: the wheel's package folder is then the installation prefix.
if(NOT CMAKE_CROSSCOMPILING OR SKBUILD)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 3 CONFIG QUIET HINTS ${nanobind_hint})
endif()
if(NOT nanobind_FOUND)
  set(severity STATUS)
  if(SKBUILD)
    set(severity FATAL_ERROR)
  endif()
  message(${severity} "Leaving out the Python package: it needs Python 3.11's headers and nanobind 3")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/tenon)
nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS NB_DOMAIN tenon
  native/library.cpp native/module.cpp native/session.cpp native/value.cpp)
target_link_libraries(tenon_python PRIVATE tenon)
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
# Not our code, so neither our warnings nor the linter apply.
get_directory_property(nanobind_library BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM nanobind_library tenon_python)
set_target_properties(${nanobind_library} PROPERTIES
  COMPILE_WARNING_AS_ERROR OFF EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(${nanobind_library} PRIVATE -w)

file(GLOB sources CONFIGURE_DEPENDS tenon/*.py tenon/*.pyi tenon/py.typed)
file(MAKE_DIRECTORY ${package} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(source IN LISTS sources CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC COPY_ON_ERROR)
endforeach()

if(SKBUILD)
  # A wheel cannot hold links, so the library has one name.
  set_property(TARGET tenon PROPERTY VERSION)
  set_property(TARGET tenon PROPERTY SOVERSION)
  set_target_properties(tenon_python PROPERTIES INSTALL_RPATH ${origin}/lib)
  install(TARGETS tenon_python DESTINATION .)
endif()
