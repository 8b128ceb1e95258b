"""The parts of `nnprove.dnnv`."""
