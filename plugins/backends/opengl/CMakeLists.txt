if(WIN32)
  message(STATUS "Leaving out the opengl backend: it needs EGL, which Windows does not have")
  return()
endif()

# Only the headers: EGL is opened at run time, so the plugin loads on any machine.
find_path(EGL_INCLUDE_DIR EGL/eglext.h)
find_path(GL_INCLUDE_DIR GL/glcorearb.h)
if(NOT TARGET tenon_gpu OR NOT TARGET tenon_spirv_cross OR NOT EGL_INCLUDE_DIR OR NOT GL_INCLUDE_DIR)
  message(STATUS
    "Leaving out the opengl backend: it needs shaderc, SPIRV-Cross, and the EGL and GL headers")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_add_plugin(opengl SOURCES ${sources})
set_source_files_properties(translation.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(tenon_opengl PRIVATE .. ../../formats)
target_include_directories(tenon_opengl SYSTEM PRIVATE ${EGL_INCLUDE_DIR} ${GL_INCLUDE_DIR})
target_link_libraries(tenon_opengl PRIVATE tenon_gpu tenon_spirv_cross)
target_compile_definitions(tenon_opengl PRIVATE
  EGL_EGL_PROTOTYPES=0 EGL_NO_X11 TENON_OPENGL_VERSION="${PROJECT_VERSION}")
