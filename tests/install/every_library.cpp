// A C++ program that calls each of the three libraries. It loads libstdc++ before lavapipe does.
#include <iostream>
#include <weft/cblas.h>
#include <weft/io.h>
#include <weft/weft.h>

int main() {
    weft_device *device = nullptr;
    if (weft_device_open(nullptr, &device) != WEFT_OK || weft_tunings_load(device) != WEFT_OK) {
        std::cerr << weft_last_error() << "\n";
        return 1;
    }
    weft_device_close(device);
    const float x[] = {1, 2, 3};
    std::cout << "dot: " << cblas_sdot(3, x, 1, x, 1) << "\n";
}
