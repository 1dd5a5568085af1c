# Each file is one test, so that CTest can run them side by side.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${files})
    string(REGEX REPLACE "test_(.*)[.]py" "command_\\1" name ${file})
    weft_pytest(${name} ${file})
endforeach()
weft_pytest(command_tuning tuning.py)
weft_pytest(command_every_family families.py)
weft_tier(full command_tuning command_every_family)

# These hold whole models' kernels against PyTorch, or look at the kernels themselves.
weft_on_device(command_parity command_transformers command_commands command_tune
    command_every_family)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} published_*.py)
foreach(file ${files})
    cmake_path(GET file STEM name)
    weft_pytest(${name} ${file})
    weft_tier(published ${name})
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LLAMA_BIN=${WEFT_TEST_PUBLISHED})
endforeach()

# weft train as the ranks of an MPI job. That build is not optimised, which makes it quick.
set(mpi ${CMAKE_CURRENT_BINARY_DIR}/mpi)
weft_made(mpi ${PROJECT_SOURCE_DIR} mpi MPI_BUILD=${mpi}
    CMAKE_FLAGS=-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O0)
weft_pytest(mpi ranks.py)
set_property(TEST mpi PROPERTY ENVIRONMENT WEFT=${mpi}/weft)
# `make lint` does not see that build.
add_test(NAME mpi_lint COMMAND ${PROJECT_SOURCE_DIR}/.deps/test/bin/clang-tidy --quiet -p ${mpi}
    ${PROJECT_SOURCE_DIR}/cli/train/ranks.c)
weft_tier(full mpi mpi_lint NEEDS mpi)
