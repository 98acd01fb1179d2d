# find_package(Tenon) gives:
#   Tenon::tenon        the library, for applications
#   Tenon::image        pictures to and from tensors; it needs libjpeg and libpng
#   Tenon::webnn        the WebNN API over the library
#   Tenon::plugin_sdk   the headers alone, for plugins
#   Tenon::cli          the `tenon` command
#   tenon_add_plugin()

# Only a project that links Tenon::image needs them to be found.
find_package(JPEG QUIET)
find_package(PNG QUIET)

include("${CMAKE_CURRENT_LIST_DIR}/TenonTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TenonPlugin.cmake")
