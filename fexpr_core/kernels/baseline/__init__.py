"""The kernels, built for any CPU."""
