# Each file is one test, so that CTest can run them side by side.
foreach(name records archives parquet documents data_sets)
    weft_pytest(data_${name} test_${name}.py)
endforeach()
