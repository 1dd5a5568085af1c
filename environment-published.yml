# The peers that run published models beside Weft. `make test-published` creates it in
# .deps/published. It stands apart from the tests' own, since llama.cpp brings a Vulkan loader.
channels:
  - conda-forge
dependencies:
  - llama.cpp=9222=cpu*
  - python=3.13
  - pip=26.2.1
  # RapidOCR, whose wheel holds PP-OCRv6 small, with the OpenCV that needs no display.
  - pip:
      - rapidocr==3.9.2
      - onnxruntime==1.32.0
      - opencv-python-headless==5.0.0.93
      - numpy==2.5.5
      - pillow==13.0.0
      - pyclipper==1.4.0
      - shapely==2.2.0
      - omegaconf==2.4.0
      - colorlog==6.12.0
      - PyYAML==6.0.5
      - six==1.17.0
      - tqdm==4.70.2
      - certifi==2026.10.19.post1
      - charset-normalizer==3.5.3
      - idna==3.22
      - iniconfig==2.3.1
      - packaging==26.4
      - pluggy==1.7.0
      - Pygments==2.21.1
      - pytest==9.2.0
      - requests==2.34.2
      - urllib3==2.8.1
