# The calls to the operating system that libtenon, the command and Tenon's own plugins share.
if(WIN32)
  file(GLOB sources CONFIGURE_DEPENDS windows/*.cpp)
else()
  file(GLOB sources CONFIGURE_DEPENDS posix/*.cpp)
endif()
add_library(tenon_os STATIC cgroups.cpp ${sources})
target_include_directories(tenon_os PUBLIC ..)
target_link_libraries(tenon_os PRIVATE ${CMAKE_DL_LIBS})
# A file to each concern, so that a plugin links only what it calls.
set_target_properties(tenon_os PROPERTIES UNITY_BUILD OFF)

# Windows gives such a program its arguments, and takes its file names, in UTF-8.
function(tenon_speak_utf8 program)
  if(MSVC)
    target_sources(${program} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/windows/utf8.manifest)
  elseif(WIN32)
    target_sources(${program} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/windows/utf8.rc)
  endif()
endfunction()
