# Run by weft_export_only for Windows, whose linkers take no patterns. It lists in `output` the
# functions of `objects` that match `names`.
execute_process(COMMAND ${nm} --extern-only --defined-only ${objects} OUTPUT_VARIABLE symbols
    COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T [^\n]+" functions "${symbols}")
list(TRANSFORM functions REPLACE "^ T " "")
list(FILTER functions INCLUDE REGEX "^(${names})$")
list(JOIN functions "\n" functions)
file(WRITE ${output} "EXPORTS\n${functions}\n")
