# Test servers and linters. tools/install-conda creates this environment.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - cfn-lint=1.47
  - clang-22=22.1.0  # For its headers, which clang-tidy needs.
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - cryptography=50.0
  - etcd=3.4.16
  - kubernetes-client=1.34.3
  - kubernetes-helm=3.19.0
  - kubernetes-server=1.34.3
  - flask=3
  - flask-cors=6
  - h2=4.4
  - jsonpath-ng=1  # For moto's EventBridge.
  - moto=5.1.22
  - mypy=2.3.0
  - pyyaml=6
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - ruff=0.16.9
  - shellcheck=0.11.0
