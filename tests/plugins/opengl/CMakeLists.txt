find_library(EGL_LIBRARY EGL)
if(NOT TARGET tenon_opengl OR NOT EGL_LIBRARY)
  return()
endif()

add_library(faulty_egl MODULE faulty_egl.cpp)
target_include_directories(faulty_egl SYSTEM PRIVATE ${EGL_INCLUDE_DIR} ${GL_INCLUDE_DIR})
target_compile_definitions(faulty_egl PRIVATE
  EGL_EGL_PROTOTYPES=0 EGL_NO_X11 REAL_EGL="${EGL_LIBRARY}")
target_link_libraries(faulty_egl PRIVATE ${CMAKE_DL_LIBS})
# A module has no name of its own, and the soak loads it by its path before the backend asks for it.
target_link_options(faulty_egl PRIVATE LINKER:-soname,libEGL.so.1)
set_target_properties(faulty_egl PROPERTIES OUTPUT_NAME EGL SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${TENON_TEST_PLUGIN_DIRECTORY}/opengl)
