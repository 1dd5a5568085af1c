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
