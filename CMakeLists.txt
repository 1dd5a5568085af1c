cmake_minimum_required(VERSION 3.24)
project(weft VERSION 0.1.0 LANGUAGES C)

option(WEFT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(WEFT_MPI "Let weft train run as the ranks of an MPI job" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# What every target of this project is compiled with.
add_library(weft_settings INTERFACE)
target_include_directories(weft_settings INTERFACE include src)
target_compile_options(weft_settings INTERFACE
    -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
    -Wno-missing-field-initializers $<$<BOOL:${WEFT_WERROR}>:-Werror>)
target_link_libraries(weft_settings INTERFACE m)
if(WEFT_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(weft_settings INTERFACE ${sanitizers})
    target_link_options(weft_settings INTERFACE ${sanitizers})
endif()

include(cmake/WebGPU.cmake)

# Each folder of src/ is the object library weft_<folder>. A few files stand apart, because several
# binaries hold a copy of the rest of their folder or of them alone.
function(weft_part name)
    file(GLOB sources CONFIGURE_DEPENDS src/${name}/*.c)
    list(FILTER sources EXCLUDE REGEX "src/(base/status|io/file|io/clock|device/${webgpu_left_out})[.]c$")
    add_library(weft_${name} OBJECT ${sources})
    target_link_libraries(weft_${name} PUBLIC weft_settings ${ARGN})
    target_compile_definitions(weft_${name} PRIVATE WEFT_NO_CALL_SITES)
endfunction()

add_library(weft_status OBJECT src/base/status.c)
target_link_libraries(weft_status PUBLIC weft_settings)
target_compile_definitions(weft_status PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
add_library(weft_file OBJECT src/io/file.c src/io/clock.c)
target_link_libraries(weft_file PUBLIC weft_settings)

set(core_parts weft_status)
foreach(folder base dxbc device graph kernels compile run formats nn train blas onnx ocr lm)
    weft_part(${folder})
    list(APPEND core_parts weft_${folder})
endforeach()
target_link_libraries(weft_device PUBLIC weft_webgpu)

add_library(weft SHARED)
target_link_libraries(weft PRIVATE ${core_parts})
target_include_directories(weft PUBLIC include)

# libweft_io has its own copy of the private helpers, and reaches the rest through the public API.
find_path(JANSSON_INCLUDE jansson.h REQUIRED)
find_package(CURL 7.85 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
weft_part(io CURL::libcurl OpenSSL::Crypto ${JANSSON_LIBRARY})
target_include_directories(weft_io SYSTEM PRIVATE ${JANSSON_INCLUDE})
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
find_path(PCRE2_INCLUDE pcre2.h REQUIRED)
target_link_libraries(weft_io PUBLIC ${PCRE2_LIBRARY})
target_include_directories(weft_io SYSTEM PRIVATE ${PCRE2_INCLUDE})
# Images and YAML. The decoders are the ones that come with Leptonica.
foreach(name leptonica png16 turbojpeg tiff webp webpdemux exif yaml)
    string(TOUPPER ${name}_LIBRARY library)
    find_library(${library} ${name} REQUIRED)
    target_link_libraries(weft_io PUBLIC ${${library}})
endforeach()
find_path(LEPTONICA_INCLUDE leptonica/allheaders.h REQUIRED)
target_include_directories(weft_io SYSTEM PRIVATE ${LEPTONICA_INCLUDE})
add_library(weft_io_shared SHARED)
set_target_properties(weft_io_shared PROPERTIES OUTPUT_NAME weft_io)
target_link_libraries(weft_io_shared PUBLIC weft PRIVATE weft_io weft_base weft_file)

# The same objects with their private names, for tests.
add_library(weft_static STATIC)
target_link_libraries(weft_static PUBLIC ${core_parts})

add_subdirectory(src/blas/cblas)

# The command reaches the engine through the public API alone.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(weft_command ${command_sources})
set_target_properties(weft_command PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft_command PRIVATE weft_io_shared weft_base weft_file)
# `weft bench` sets its page of text in Leptonica's font.
target_link_libraries(weft_command PRIVATE ${LEPTONICA_LIBRARY})
target_include_directories(weft_command SYSTEM PRIVATE ${LEPTONICA_INCLUDE})
if(WEFT_MPI)
    find_package(MPI REQUIRED COMPONENTS C)
    target_link_libraries(weft_command PRIVATE MPI::MPI_C)
    set_property(SOURCE cli/ranks.c PROPERTY COMPILE_DEFINITIONS WEFT_MPI)
endif()

if(WEFT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(examples)
endif()
