cmake_minimum_required(VERSION 3.24)
project(weft VERSION 0.1.0 LANGUAGES C)

option(WEFT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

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

# Each folder of src/ is the object library weft_<folder>. Tests link those to reach private names.
function(weft_part folder)
    file(GLOB sources CONFIGURE_DEPENDS src/${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX "src/(base/status|io/file)[.]c$")
    add_library(weft_${folder} OBJECT ${sources})
    target_link_libraries(weft_${folder} PUBLIC weft_settings ${ARGN})
endfunction()

add_library(weft_status OBJECT src/base/status.c)
target_link_libraries(weft_status PUBLIC weft_settings)
target_compile_definitions(weft_status PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
add_library(weft_file OBJECT src/io/file.c)
target_link_libraries(weft_file PUBLIC weft_settings)

set(WEFT_CORE weft_status)
foreach(folder base dxbc)
    if(EXISTS ${PROJECT_SOURCE_DIR}/src/${folder})
        weft_part(${folder})
        list(APPEND WEFT_CORE weft_${folder})
    endif()
endforeach()

add_library(weft SHARED)
target_link_libraries(weft PRIVATE ${WEFT_CORE})
target_include_directories(weft PUBLIC include)

# The command reaches the engine through the public API alone.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(weft_command ${command_sources})
set_target_properties(weft_command PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft_command PRIVATE weft weft_base weft_file)

if(WEFT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
