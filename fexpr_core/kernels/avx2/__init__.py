"""The kernels, built for x86-64 with AVX2. Empty on other machines."""
