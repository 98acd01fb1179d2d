# How Tenon's own code is built for Windows 10 and later.
add_compile_definitions(
  _WIN32_WINNT=0x0A00 NOMINMAX WIN32_LEAN_AND_MEAN _USE_MATH_DEFINES _CRT_SECURE_NO_WARNINGS)

if(MSVC)
  add_compile_options(/bigobj /utf-8 /permissive-)
else()
  add_compile_options(-Wa,-mbig-obj)
  add_link_options(-static) # so that no file needs the compiler's own DLLs
endif()
