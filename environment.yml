# What building and running Knurl needs. `make` creates .env/ from this file.
name: knurl
channels:
  - conda-forge
dependencies:
  # Tools
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - ccache
  - git
  # Libraries
  - libtorch >=2.8,<2.12 cpu*
  - libhwy >=1.0.3,<2
  - yaml-cpp >=0.7,<0.10
  - fmt >=9,<13
  - cli11 >=2.1,<3
  - nlohmann_json >=3.11,<4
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
  - libexif >=0.6.21
  - libutf8proc >=2.6,<3
  - libprotobuf >=3.21
  - libcurl >=7.85,<9
  - openssl >=3,<4
  - libarchive >=3.6,<4
  # The Gymnasium server
  - python >=3.11,<3.14
  - pip # For `make extras`.
  - setuptools <81 # It comes with pip and then keeps its version, and the tests' TensorBoard needs pkg_resources.
  - gymnasium >=1.0,<2
  - msgpack-python >=1.0,<2
  # Small, and CMake looks for it when it configures the tests
  - catch2 >=3,<4
