//! FFT, convolution, finite differences and transpose for wgpu.
