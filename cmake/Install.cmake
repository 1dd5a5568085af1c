# What `cmake --install` copies. Nothing in it names its prefix, so the tree can be moved.
# These components are installed only when they are asked for:
#   runtime                  the libraries that Weft links and the system lacks, into lib/weft
#   runtime-with-lavapipe    the same, and conda's Vulkan driver for the CPU
#   runtime-with-parquet     the same as runtime, and conda's DuckDB
#   licences                 the licences of those
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries go, under the prefix")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(runtime ${CMAKE_INSTALL_LIBDIR}/weft)
if(WIN32)
    set(runtime ${CMAKE_INSTALL_BINDIR}) # Windows looks for libraries beside the program.
endif()
set(licences ${CMAKE_INSTALL_DATADIR}/licenses/weft)

get_target_property(published weft_products WEFT_PUBLISHED)
install(TARGETS ${published} EXPORT weft INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${licences})

if(WEFT_PARTS STREQUAL "dxbc")
    install(FILES include/weft/dxbc.h include/weft/status.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft)
elseif(WEFT_PARTS STREQUAL "core")
    install(DIRECTORY include/weft TYPE INCLUDE PATTERN io.h EXCLUDE PATTERN serve.h EXCLUDE
        PATTERN cblas.h EXCLUDE PATTERN document.h EXCLUDE)
else()
    install(DIRECTORY include/weft TYPE INCLUDE)
    install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
    install(FILES README.md TYPE DOC)
endif()

# A program that shares its device with Weft must use the same WebGPU library.
if(WEFT_WEBGPU AND NOT WEFT_PARTS STREQUAL "dxbc")
    file(GLOB headers ${WEFT_wgpu_native_INCLUDE}/w*gpu.h)
    install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft/webgpu)
    target_include_directories(weft_webgpu SYSTEM INTERFACE
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/weft/webgpu>)
endif()

# weft_set_run_path(<target> <destination>) keeps CMake from making room for the installed run path
# with empty entries in the built one, each of which stands for the working directory. Slashes make
# the room, and the path is set once the file is installed.
function(weft_set_run_path target destination)
    get_target_property(installed ${target} INSTALL_RPATH)
    list(JOIN installed : installed)
    string(LENGTH "${installed}" size)
    string(REPEAT / ${size} room)
    get_property(built TARGET ${target} PROPERTY BUILD_RPATH)
    list(PREPEND built ${CMAKE_BUILD_RPATH})
    list(APPEND built "$<TARGET_FILE_DIR:${main_library}>${room}")
    list(REMOVE_DUPLICATES built)
    set_target_properties(${target} PROPERTIES
        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH "${built}")
    install(CODE "
        get_filename_component(root \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
        get_filename_component(folder \"${destination}\" ABSOLUTE BASE_DIR \"\${root}\")
        file(RPATH_SET FILE \"\$ENV{DESTDIR}\${folder}/$<TARGET_FILE_NAME:${target}>\"
            NEW_RPATH \"${installed}\")")
endfunction()
set(main_library $<IF:$<TARGET_EXISTS:weft>,weft,weft_dxbc_shared>)

# How each binary finds the others, and how a user's program does.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
set(shared_files "")
foreach(target ${published})
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
        set_property(TARGET ${target} APPEND PROPERTY
            INSTALL_RPATH ${origin}/${bin_to_lib} ${origin}/${bin_to_lib}/weft)
        set(destination ${CMAKE_INSTALL_BINDIR})
    elseif(type STREQUAL "SHARED_LIBRARY")
        set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${origin} ${origin}/weft)
        list(APPEND shared_files $<TARGET_FILE:${target}>)
        set(destination ${CMAKE_INSTALL_LIBDIR})
    endif()
    if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND type MATCHES "EXECUTABLE|SHARED_LIBRARY")
        weft_set_run_path(${target} ${destination})
    elseif(APPLE AND type MATCHES "EXECUTABLE|SHARED_LIBRARY")
        # There the runtime is not copied, but used where it was found.
        set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${dependencies})
    endif()
    if(NOT type STREQUAL "EXECUTABLE" AND NOT WEFT_PARTS STREQUAL "dxbc")
        target_link_directories(${target} INTERFACE $<INSTALL_INTERFACE:${runtime}>)
    endif()
endforeach()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(EXPORT weft NAMESPACE weft:: FILE weft-targets.cmake DESTINATION ${package})
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake
    DESTINATION ${package})

# weft_pkg_config(<name> <description> [REQUIRES <name>] [PRIVATE <name>] [NEEDS <target>])
function(weft_pkg_config name description)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "REQUIRES;PRIVATE;NEEDS" "")
    string(REPLACE - _ library ${name})
    file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    set(linked "")
    if(arg_NEEDS)
        get_target_property(linked ${arg_NEEDS} WEFT_LINKED)
    endif()
    list(APPEND linked m)
    list(JOIN linked " -l" linked)
    if(NOT WIN32)
        set(run_path [[-Wl,-rpath,${libdir},-rpath,${libdir}/weft]])
    endif()
    configure_file(cmake/weft.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

if(WEFT_PARTS STREQUAL "dxbc")
    weft_pkg_config(weft-dxbc "Translates Direct3D shader bytecode to WGSL")
    return()
endif()
weft_pkg_config(weft "Computing on any GPU through WebGPU" NEEDS weft_webgpu)
if(WEFT_PARTS STREQUAL "all")
    weft_pkg_config(weft-io "Weft's files, images and downloads"
        REQUIRES weft NEEDS weft_io_dependencies)
    weft_pkg_config(weft-cblas "CBLAS on any GPU" PRIVATE weft)
endif()

# weft_install_script(<component> <script>) runs a script of cmake/ to install the component.
function(weft_install_script component script)
    get_target_property(linked weft_products WEFT_FOUND)
    install(CODE "
        set(component ${component})
        set(ours \"${shared_files}\")
        set(linked \"${linked}\")
        set(dependencies \"${dependencies}\")
        set(prefixes \"${CMAKE_FIND_ROOT_PATH}\")
        set(objdump \"${CMAKE_OBJDUMP}\")
        get_filename_component(root \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
        get_filename_component(runtime \"${runtime}\" ABSOLUTE BASE_DIR \"\${root}\")
        get_filename_component(licences \"${licences}\" ABSOLUTE BASE_DIR \"\${root}\")
        include(\"${PROJECT_SOURCE_DIR}/cmake/${script}\")"
        COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()
if(APPLE)
    install(CODE [[message(FATAL_ERROR "An archive can be made only for Linux and Windows.")]]
        COMPONENT licences EXCLUDE_FROM_ALL)
    return()
elseif(WIN32)
    weft_install_script(runtime CopyDlls.cmake)
else()
    weft_install_script(runtime CopyRuntime.cmake)
    weft_install_script(runtime-with-lavapipe CopyRuntime.cmake)
    weft_install_script(runtime-with-parquet CopyRuntime.cmake)
endif()
weft_install_script(licences CopyLicences.cmake)
