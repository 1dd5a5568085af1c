file(GLOB cases CONFIGURE_DEPENDS ../ops/cases_*.c)
target_sources(test_faults_engine_host PRIVATE ${cases} ../ops/reference.c)
