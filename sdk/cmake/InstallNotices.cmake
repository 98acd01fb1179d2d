# Run by `cmake --install`: writes share/doc/tenon/copyright from the notices that the libraries of
# Notices.cmake have on this machine.
cmake_policy(VERSION 3.25)

set(prefix $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
set(contents "")
set(notices "")
set(missing "")
find_program(DPKG_QUERY dpkg-query)

function(add_section title text)
  set(contents "${contents}  ${title}\n" PARENT_SCOPE)
  set(notices "${notices}\n======== ${title}\n\n${text}" PARENT_SCOPE)
endfunction()

# The packages of the shared libraries that auditwheel will copy into a wheel.
function(find_wheel_packages result)
  file(GLOB modules ${prefix}/lib/*.so ${prefix}/lib/tenon/*.so)
  file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR libraries
    EXECUTABLES ${prefix}/bin/tenon MODULES ${modules}
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|gcc_s|resolv|stdc\\+\\+|tenon|z)\\.so")
  # Debian lists some under /lib and some under /usr/lib, though the two are one folder.
  list(TRANSFORM libraries REPLACE "^.*(/[^/]+/[^/]+)$" "*\\1")
  execute_process(COMMAND ${DPKG_QUERY} --search ${libraries} OUTPUT_VARIABLE owners)
  string(REGEX REPLACE ":[^\n]*\n" ";" owners "${owners}")
  set(${result} ${owners} PARENT_SCOPE)
endfunction()

set(packages ${compiled_in})
if(SKBUILD AND DPKG_QUERY)
  find_wheel_packages(shared)
  list(APPEND packages ${shared})
endif()
list(REMOVE_DUPLICATES packages)
list(SORT packages)

foreach(package IN LISTS packages)
  if(NOT DPKG_QUERY OR NOT EXISTS /usr/share/doc/${package}/copyright)
    list(APPEND missing ${package})
    continue()
  endif()
  execute_process(OUTPUT_VARIABLE source
    COMMAND ${DPKG_QUERY} --show "--showformat=\${source:Package} \${source:Version}\n" ${package})
  string(REGEX MATCH "^[^\n]+" source "${source}") # once, though there may be several architectures
  file(READ /usr/share/doc/${package}/copyright text)
  add_section("${package}, from the source package ${source}" "${text}")
endforeach()

foreach(name IN LISTS from_files)
  if(NOT EXISTS "${${name}_notices}")
    list(APPEND missing ${name})
    continue()
  endif()
  file(READ ${${name}_notices} text)
  if(${name}_notices MATCHES "\\.h$") # its first comment
    string(FIND "${text}" "*/" end)
    string(SUBSTRING "${text}" 0 ${end} text)
  endif()
  add_section(${name} "${text}\n")
endforeach()

# Debian's notices only point to these, and the file must be whole on any system.
string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" common "${notices}")
list(REMOVE_DUPLICATES common)
list(SORT common)
foreach(path IN LISTS common)
  if(EXISTS ${path})
    file(READ ${path} text)
    add_section(${path} "${text}")
  endif()
endforeach()

if(missing)
  list(JOIN missing ", " missing)
  string(APPEND contents "\nNo notice was found for: ${missing}\n")
  message(WARNING "No notice was found for ${missing}. "
    "Add them to share/doc/tenon/copyright before you give this build to others.")
endif()
set(file ${prefix}/share/doc/tenon/copyright)
file(WRITE ${file} "Tenon's files may hold code of these libraries. Their notices follow, as the \
libraries'\npackages gave them where Tenon was built. None of them is Tenon's own licence.\n
${contents}${notices}")
file(CHMOD ${file} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_PREFIX}/share/doc/tenon/copyright)
