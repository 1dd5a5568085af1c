target_sources(test_faults_cblas PRIVATE ${PROJECT_SOURCE_DIR}/src/blas/cblas/single.c)
