"""A local Kubernetes control plane, simulated kubelets and mock clouds, for the tests, benchmarks and demo."""
