# conda-forge's packages for Windows (win-64). `make dist-windows` unpacks them in .deps/windows.
channels:
  - conda-forge
dependencies:
  - m2w64-sysroot_win-64=12.0.0.r4.gg4f2fc60ca
  - libgcc-devel_win-64=15.2.0
  - libwinpthread=12.0.0.r4.gg4f2fc60ca
  - vc14_runtime=14.51.36247
  - pcre2=10.47
  - yaml=0.2.5
  - libiconv=1.18
  - libpng=1.6.58
  - libjpeg-turbo=3.2.0
  - libtiff=4.7.2
  - libwebp-base=1.6.0
  - libcurl=8.21.0
  - openssl=3.6.4
  - zlib=1.3.2
  - bzip2=1.0.8
  - liblzma=5.8.3
  - zstd=1.5.7
  - libxml2-16=2.15.1
  - libopenblas=0.3.31
