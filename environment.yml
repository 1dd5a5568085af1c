# What Weft builds and runs with. The first `make` creates it in .deps/build.
channels:
  - conda-forge
dependencies:
  - wgpu-native=27.0.4
  - webgpu-headers=0.0.0.2024.11.12.bac5208
  - libvulkan-loader=1.4.341
  - libvulkan-headers=1.4.341
  - spirv-headers=1.4.350
  - spirv-tools=2026.2
  - jansson=2.15.0
  - pcre2=10.47
  - libutf8proc=2.11.3
  - yaml=0.2.5
  - leptonica=1.87.0
  - libpng=1.6.59
  - libjpeg-turbo=3.2.0
  - libtiff=4.7.2
  - libwebp-base=1.6.0
  - libexif=0.6.26
  - libarchive=3.8.7=lgpl*
  - libxml2-devel=2.15.4
  - zlib=1.3.2
  - libcurl=8.23.0
  - libmicrohttpd=1.0.10
  - openssl=3.6.5
  - libopenblas=0.3.30
  - cmocka=2.0.1
  - cmake=4.4.4
  - ninja=1.13.2
