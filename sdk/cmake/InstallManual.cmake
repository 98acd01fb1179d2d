# Run by `cmake --install`: copies the manual from ${source}, and turns its links towards the
# installed tree.
set(manual ${CMAKE_INSTALL_PREFIX}/share/doc/tenon)
file(INSTALL ${source}/docs/ ${source}/README.md DESTINATION ${manual})

file(GLOB pages ${source}/docs/*.md)
foreach(page IN LISTS pages ITEMS ${source}/README.md)
  cmake_path(GET page FILENAME name)
  file(READ ${page} text)
  if(name STREQUAL "README.md")
    string(REGEX REPLACE "\\]\\(([a-z]+/)" "](../\\1" text "${text}")
    string(REPLACE "](../docs/" "](" text "${text}")
  endif()
  string(REPLACE "](../README.md" "](README.md" text "${text}")
  string(REPLACE "](../sdk/examples" "](../../tenon/examples" text "${text}")
  string(REGEX REPLACE "\\]\\(\\.\\./sdk/([a-z]+/)?include/" "](../../../include/" text "${text}")
  # What is left is not installed.
  string(REGEX REPLACE "\\[([^][]*)\\]\\(\\.\\./([a-z][^)]*)\\)" "\\1 (`\\2` in Tenon's source)"
    text "${text}")
  file(WRITE "$ENV{DESTDIR}${manual}/${name}" "${text}")
endforeach()
