//! Results that OpenCV 5.1 gave for small images, which pin the conventions that the references share.

use super::*;

#[test]
fn u8_operators_agree_with_opencv() {
    #[rustfmt::skip]
    let cases: [(&dyn Filter, u32, f64, &[u8]); 8] = [
        (&ConvertColor::new(Color::Bgr, Color::Gray), 3, 0.0,
            &[49, 178, 104, 200, 45, 243, 54, 172, 85, 169, 79, 188, 167, 170, 145, 96, 143, 61]),
        (&GaussianBlur::new(9), 1, 0.0,
            &[95, 102, 122, 149, 171, 179, 95, 102, 123, 149, 171, 180, 95, 102, 123, 150, 172, 181]),
        (&GaussianBlur::new(9).sigma(0.8), 1, 0.0,
            &[69, 74, 110, 150, 184, 176, 88, 83, 111, 155, 196, 196, 93, 81, 105, 165, 211, 217]),
        (&GaussianBlur::new(11), 1, 0.0,
            &[102, 109, 125, 147, 164, 171, 103, 109, 126, 147, 165, 171, 103, 109, 126, 147, 165, 172]),
        (&Sobel::new(), 1, 0.0,
            &[0, 184, 255, 255, 8, 0, 224, 49, 255, 255, 255, 255, 0, 168, 255, 255, 168, 0]),
        (&Resize::nearest(9, 2), 1, 0.0,
            &[0, 0, 38, 90, 90, 156, 236, 236, 74, 182, 182, 48, 184, 184, 78, 242, 242, 164]),
        (&Resize::bilinear(5, 4), 1, 1.0,
            &[4, 53, 123, 212, 90, 107, 75, 128, 200, 141, 141, 70, 131, 211, 199, 95, 39, 131, 242, 245]),
        (&Nv12ToRgb, 1, 0.0,
            &[0, 74, 0, 0, 100, 0, 255, 33, 0, 255, 110, 0, 255, 116, 255, 255, 0, 255,
              69, 255, 137, 0, 112, 0, 255, 143, 0, 255, 19, 0, 255, 123, 255, 255, 33, 255]),
    ];
    for (filter, channels, tolerance, want) in cases {
        let bytes: Vec<_> = (0..18 * channels).map(|k| (7 * k * k + 31 * k) as u8).collect();
        let shape = Shape::image(6, 3, channels);
        let output = filter.step(shape.of(Element::U8)).unwrap().output().shape;
        let (input, want) = (Image::of_bytes(shape, &bytes), Image::of_bytes(output, want));
        expect(devices()[0], &input, &layout(0), &[filter], &want, tolerance);
    }
}
