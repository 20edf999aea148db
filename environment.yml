# Everything that building, testing and linting Knurl needs. `make` creates .env/ from this file.
name: knurl
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Tools
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - ccache
  - git
  - rust >=1.70 # For the Rust plugin that `knurl env new` writes.
  # Libraries
  - libtorch >=2.8,<2.12 cpu*
  - libhwy >=1.0.3,<2
  - yaml-cpp >=0.7,<0.10
  - fmt >=9,<13
  - cli11 >=2.1,<3
  - nlohmann_json >=3.11,<4
  - indicators >=2.3,<3
  - zeromq >=4.3,<5
  - cppzmq >=4.9,<5
  - msgpack-cxx >=4.1,<8
  - libboost-headers >=1.74
  - openmpi >=4.1,<6
  - cpp-httplib >=0.11
  - giflib >=5.2
  # Data files and downloads
  - zlib >=1.2.11,<2
  - libpng >=1.6,<2
  - libjpeg-turbo >=2.1,<4
  - libprotobuf >=3.21
  - libcurl >=7.85,<9
  - openssl >=3,<4
  - libarchive >=3.6,<4
  # The Gymnasium server
  - python >=3.11,<3.14
  - pip # For `make extras`.
  - gymnasium >=1.0,<2
  - pyzmq >=25
  - msgpack-python >=1.0,<2
  # Tests
  - catch2 >=3,<4
  - pytest >=8
  - pyyaml >=6
  - safetensors >=0.4
  - scikit-learn >=1.4
  - pillow >=10
  - pytorch >=2.8,<2.12 cpu*
  - onnx >=1.16
  - onnxruntime >=1.18 *cpu
  - tensorboard >=2.16
  - setuptools <81 # TensorBoard's server imports pkg_resources.
  - jsonschema >=4.18
  - selenium >=4.11
  # Benchmarks
  - time
  # Lint
  - clang-format 22.*
  - clang-tools 22.* # Earlier ones also walk every system header, which takes twice as long.
  - clang-22 # The built-in headers that clang-tidy needs.
  - biome 2.*
  - typescript 5.*
  - ruff >=0.12
  - mypy >=1.15
