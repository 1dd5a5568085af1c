# Run by `cmake --install --component runtime`, on Linux. It copies all that the libraries `ours`
# need, but for what is the system's, into the folder `runtime`. Those in `linked` also keep the
# names by which a linker finds them.
cmake_minimum_required(VERSION 3.24)
if(POLICY CMP0207)
    cmake_policy(SET CMP0207 NEW) # paths are normalised
endif()
set(system "^(/usr)?/lib(64)?/")
set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM linux+elf)

# From conda also come the libraries that are opened and not linked, but for DuckDB, which is large.
if(EXISTS "${dependencies}/pkgconfig/vulkan.pc" AND EXISTS "${dependencies}/../conda-meta")
    set(from_conda ON)
    list(APPEND linked "${dependencies}/libvulkan.so.1" "${dependencies}/libopenblas.so.0"
        "${dependencies}/libmicrohttpd.so.12" "${dependencies}/libarchive.so.13"
        "${dependencies}/libxml2.so.16" "${dependencies}/libz.so.1")
endif()
if(component STREQUAL "runtime-with-lavapipe")
    file(GLOB manifest "${dependencies}/../share/vulkan/icd.d/lvp_*.json")
    if(NOT manifest OR NOT from_conda)
        message(FATAL_ERROR "conda's lavapipe is not in ${dependencies}; `make lavapipe` adds it.")
    endif()
    list(APPEND linked "${dependencies}/libvulkan_lvp.so")
elseif(component STREQUAL "runtime-with-parquet")
    if(NOT EXISTS "${dependencies}/libduckdb.so" OR NOT from_conda)
        message(FATAL_ERROR "conda's DuckDB is not in ${dependencies}; `make parquet` adds it.")
    endif()
    list(APPEND linked "${dependencies}/libduckdb.so")
endif()

list(FILTER linked EXCLUDE REGEX "${system}|[.]a$")
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${ours} ${linked} RESOLVED_DEPENDENCIES_VAR needed
    PRE_EXCLUDE_REGEXES ^libweft POST_EXCLUDE_REGEXES "${system}"
    CONFLICTING_DEPENDENCIES_PREFIX spelled)
# Before that policy, one file may be reached by several spellings of its path.
foreach(name ${spelled_FILENAMES})
    list(GET spelled_${name} 0 path)
    list(APPEND needed ${path})
endforeach()
file(INSTALL ${linked} ${needed} DESTINATION "${runtime}" FOLLOW_SYMLINK_CHAIN
    USE_SOURCE_PERMISSIONS MESSAGE_NEVER)
message(STATUS "Installing: the runtime in $ENV{DESTDIR}${runtime}")
if(NOT from_conda)
    return()
endif()

# libweft and libweft_io look for these two beside the libraries that they use.
if(manifest)
    file(READ "${manifest}" driver)
    string(JSON driver SET "${driver}" ICD library_path [["./libvulkan_lvp.so"]])
    file(WRITE "$ENV{DESTDIR}${runtime}/weft-lavapipe.json" "${driver}\n")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${runtime}/weft-lavapipe.json")
endif()
file(REAL_PATH "${dependencies}/../ssl/cacert.pem" certificates)
file(INSTALL "${certificates}" DESTINATION "${runtime}" TYPE FILE RENAME weft-certificates.pem
    MESSAGE_NEVER)

# conda has written its prefix into some libraries, which look there for drivers, settings and
# plug-ins. On another machine that folder could be anyone's. A path of the same length that
# cannot exist takes its place.
file(READ "${dependencies}/pkgconfig/vulkan.pc" package)
string(REGEX MATCH "prefix=([^\n]+)" prefix "${package}")
set(prefix "${CMAKE_MATCH_1}")
set(nowhere /dev/null)
string(LENGTH "${prefix}" prefix_length)
string(LENGTH ${nowhere} nowhere_length)
math(EXPR padding "${prefix_length} - ${nowhere_length}")
string(REPEAT / ${padding} slashes)
string(REGEX REPLACE "[][\\.*^$|]" "\\\\\\0" pattern "${prefix}")
execute_process(
    COMMAND grep -rlFZ -e "${prefix}" "$ENV{DESTDIR}${runtime}"
    COMMAND env LC_ALL=C xargs -0r sed -i "s|${pattern}|${nowhere}${slashes}|g"
    COMMAND_ERROR_IS_FATAL LAST)
