#include "validate.h"

#include <spirv-tools/libspirv.h>

weft_status validate_spirv(const wf_spirv *module) {
    static spv_context context;
    if (!context)
        context = spvContextCreate(SPV_ENV_VULKAN_1_3);
    spv_validator_options options = spvValidatorOptionsCreate();
    spvValidatorOptionsSetUniformBufferStandardLayout(options, true);
    spvValidatorOptionsSetFriendlyNames(options, false);
    spv_diagnostic diagnostic = NULL;
    weft_status status = WEFT_OK;
    if (spvValidateWithOptions(context, options,
                               &(spv_const_binary_t){module->words, module->word_count},
                               &diagnostic))
        status =
            wf_fail(WEFT_ERROR_ARGUMENT, "invalid SPIR-V: %s", diagnostic ? diagnostic->error : "");
    spvDiagnosticDestroy(diagnostic);
    spvValidatorOptionsDestroy(options);
    return status;
}
