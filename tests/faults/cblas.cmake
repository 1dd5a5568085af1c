foreach(name single fallback xerbla)
    target_sources(test_faults_cblas PRIVATE ${PROJECT_SOURCE_DIR}/src/blas/cblas/${name}.c)
endforeach()
target_link_libraries(test_faults_cblas PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
