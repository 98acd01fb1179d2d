# Cross-compiles for 64-bit Windows with Debian's g++-mingw-w64-x86-64-posix and lld-16.
# $TENON_SYSROOT holds the libraries; tools/test-windows.sh fills it.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

set(TENON_SYSROOT $ENV{TENON_SYSROOT} CACHE PATH "The folder that holds the Windows libraries")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TENON_SYSROOT)
list(APPEND CMAKE_FIND_ROOT_PATH ${TENON_SYSROOT} /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(ZLIB_USE_STATIC_LIBS ON)

# GNU ld takes minutes over the many small sections of C++ objects, and LLVM's linker a second.
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-B\"${CMAKE_CURRENT_LIST_DIR}/lld/\" -fno-use-linker-plugin")
endforeach()
