# How sources become libraries.

# `make install` builds this: each target that a user gets.
add_custom_target(weft_products)

# weft_publish(<target> <name>) gives users the target as weft::<name>.
function(weft_publish target name)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
        add_executable(weft::${name} ALIAS ${target})
    else()
        add_library(weft::${name} ALIAS ${target})
    endif()
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    add_dependencies(weft_products ${target})
    set_property(TARGET weft_products APPEND PROPERTY WEFT_PUBLISHED ${target})
endfunction()

# weft_objects(<name> <source>...) is the object library weft_<name>.
function(weft_objects name)
    add_library(weft_${name} OBJECT ${ARGN})
    target_link_libraries(weft_${name} PUBLIC weft_settings)
    target_compile_definitions(weft_${name} PRIVATE WEFT_NO_CALL_SITES)
endfunction()

# Makes each src/<path>/<name>.wgsl a header, <path>/<name>.wgsl.h, that defines <name>_wgsl. A line
# "// == <other>" starts another text, <other>_wgsl. Other lines of comment are left out. The files
# of the server's page become headers too.
function(weft_embed_shaders)
    file(GLOB_RECURSE shaders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
        src/*.wgsl src/io/serve/page/*)
    foreach(shader ${shaders})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/${shader})
        cmake_path(GET shader FILENAME name)
        string(MAKE_C_IDENTIFIER ${name} name)
        file(READ src/${shader} text)
        string(REGEX REPLACE "([\"\\])" "\\\\\\1" text "\n${text}")
        string(REGEX REPLACE "\n([^\n]+)" "\n\"\\1\\\\n\"" text "${text}")
        string(REGEX REPLACE "\"// == ([a-z0-9_]+)[^\n]*" ";static const char \\1_wgsl[] =" text "${text}")
        string(REGEX REPLACE "\n\" *//[^\n]*" "" text "${text}")
        file(CONFIGURE OUTPUT shaders/${shader}.h @ONLY
            CONTENT "static const char @name@[] = \"\"@text@;\n")
    endforeach()
    target_include_directories(weft_settings INTERFACE ${PROJECT_BINARY_DIR}/shaders)
endfunction()

# weft_folder(<folder> [WITHOUT <regex>...]) is the object library of a folder of src/ and of the
# folders in it, but for the files whose paths from there match.
function(weft_folder folder)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" WITHOUT)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.c)
    foreach(path ${arg_WITHOUT})
        list(FILTER sources EXCLUDE REGEX "/src/${folder}/${path}[.]c$")
    endforeach()
    string(REPLACE / _ name ${folder})
    weft_objects(${name} ${sources})
    list(FILTER sources INCLUDE REGEX "[.]simd[.]c$")
    if(sources)
        weft_variants(weft_${name} ${sources})
    endif()
endfunction()

# weft_variants(<target> <source>...) optimises the sources in every kind of build, and compiles
# them again for each further instruction set. src/cpu/math/isa.h chooses among those.
function(weft_variants target)
    # With the sanitizers, -O2 takes minutes over the unrolled loops.
    set(fast $<IF:$<BOOL:${WEFT_SANITIZE}>,-O1,-O2> -ffp-contract=fast -fno-math-errno)
    set(AVX2 -mavx2 -mfma -mf16c)
    set(AVX512 ${AVX2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
    set_property(SOURCE ${ARGN} PROPERTY COMPILE_OPTIONS ${fast})
    # GCC for Windows does not align the stack for AVX.
    if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$"
        OR (WIN32 AND CMAKE_C_COMPILER_ID STREQUAL "GNU"))
        return()
    endif()
    target_compile_definitions(${target} PRIVATE WF_HAS_AVX_VARIANTS)
    foreach(isa AVX2 AVX512)
        foreach(source ${ARGN})
            file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${source})
            set(variant ${PROJECT_BINARY_DIR}/${isa}/${name})
            file(CONFIGURE OUTPUT ${variant} CONTENT
                "#define WF_FOR_${isa}\n#include \"${name}\" /* NOLINT */\n")
            set_property(SOURCE ${variant} PROPERTY COMPILE_OPTIONS ${fast} ${${isa}})
            target_sources(${target} PRIVATE ${variant})
        endforeach()
    endforeach()
endfunction()

# weft_library(<name> SHARED <target> STATIC <target> OBJECTS <target>... [NEEDS <target>...])
# is libweft_<name> in both forms, which users link as weft::<name> and weft::<name>_static.
function(weft_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "SHARED;STATIC" "OBJECTS;NEEDS")
    string(REPLACE weft_weft weft file weft_${name})
    list(TRANSFORM arg_OBJECTS REPLACE ".+" "$<TARGET_OBJECTS:\\0>")

    add_library(${arg_SHARED} SHARED ${arg_OBJECTS})
    target_link_libraries(${arg_SHARED} PRIVATE weft_settings ${arg_NEEDS})
    # A later minor version may add fields to structs that callers allocate.
    set_target_properties(${arg_SHARED} PROPERTIES
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    weft_publish(${arg_SHARED} ${name})

    add_library(${arg_STATIC} STATIC ${arg_OBJECTS})
    target_link_libraries(${arg_STATIC} PRIVATE ${arg_NEEDS} m)
    weft_publish(${arg_STATIC} ${name}_static)

    foreach(target ${arg_SHARED} ${arg_STATIC})
        set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file})
        target_include_directories(${target} INTERFACE
            $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
        if(is_subproject AND NOT name STREQUAL "dxbc")
            # This becomes a program's RPATH. Without it a C++ program loads the system's
            # libstdc++, which may be too old for lavapipe.
            target_link_directories(${target} INTERFACE $<BUILD_INTERFACE:${dependencies}>)
        endif()
    endforeach()
endfunction()

# weft_export_only(<target> <version script> <objects>) keeps a shared library from exporting any
# name but the script's global ones, which the object library defines.
function(weft_export_only target script objects)
    file(READ ${script} text)
    string(REGEX REPLACE ".*global:(.*)local:.*" "\\1" text "${text}")
    string(REGEX MATCHALL "[^; \n]+" patterns "${text}")
    if(APPLE)
        list(JOIN patterns "\n_" lines)
        file(CONFIGURE OUTPUT ${target}.exports CONTENT "_${lines}\n")
        target_link_options(${target} PRIVATE
            -Wl,-exported_symbols_list,${PROJECT_BINARY_DIR}/${target}.exports)
    elseif(WIN32)
        list(JOIN patterns | names)
        string(REPLACE * .* names ${names})
        add_custom_command(OUTPUT ${target}.def DEPENDS $<TARGET_OBJECTS:${objects}> VERBATIM
            COMMAND ${CMAKE_COMMAND} -Dnm=${CMAKE_NM} -Dnames=${names} -Doutput=${target}.def
            "-Dobjects=$<TARGET_OBJECTS:${objects}>" -P ${PROJECT_SOURCE_DIR}/cmake/ListExports.cmake)
        target_sources(${target} PRIVATE ${target}.def)
    else()
        target_link_options(${target} PRIVATE LINKER:--version-script=${script})
    endif()
endfunction()
