# All that builds cumix, for machines on which you are not root. docs/install.md has the steps.
name: cumix
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=16
  - gxx=16
  - gfortran=16
  - cmake>=4.4
  - ninja
  - ccache
  - pkg-config
  - cli11
  - eigen
  - fast_float
  - fmt
  - libboost-devel
  - nlohmann_json
  - xsimd
  - zlib
  - libparquet
  - gtest
  - gmock
  - python>=3.10
  - pip
  - scikit-build-core
  - numpy
  - pandas
