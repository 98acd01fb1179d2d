# cmake -DFOLDER=<folder> -DOUTPUT=<file> -P Embed.cmake
#
# Writes a C++ initialiser {"name", "text"} for each GLSL file in the folder.
file(GLOB paths ${FOLDER}/*.glsl)
set(entries "")
foreach(path IN LISTS paths)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"glsl(${text})glsl\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
