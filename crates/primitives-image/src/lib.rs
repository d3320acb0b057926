//! Colour conversion, blur, Sobel, resize and threshold for wgpu.
