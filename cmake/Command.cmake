# The command `weft`.
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(weft_command ${command_sources})
set_target_properties(weft_command PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft_command PRIVATE weft_io_shared weft_base weft_file)
target_include_directories(weft_command PRIVATE cli)
target_compile_definitions(weft_command PRIVATE WEFT_NO_CALL_SITES)
weft_publish(weft_command command)

# `weft bench` sets its page of text in Leptonica's font.
target_link_libraries(weft_command PRIVATE ${WEFT_leptonica_LIBRARY})
target_include_directories(weft_command SYSTEM PRIVATE ${WEFT_leptonica_INCLUDE})

if(WEFT_MPI)
    find_package(MPI REQUIRED COMPONENTS C)
    target_link_libraries(weft_command PRIVATE MPI::MPI_C)
    list(GET MPI_C_LIBRARIES 0 mpi_library)
    cmake_path(GET mpi_library PARENT_PATH mpi_folder)
    set_property(TARGET weft_command APPEND PROPERTY BUILD_RPATH ${mpi_folder})
    set_property(SOURCE cli/train/ranks.c PROPERTY COMPILE_DEFINITIONS WEFT_MPI)
endif()
