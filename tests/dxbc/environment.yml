# For the comparison with vkd3d. `make dxbc-compare` creates it in .deps/vulkan.
channels:
  - conda-forge
dependencies:
  - libvulkan-headers=1.4.341
