//! The image operators on the CPU, a pixel at a time.

#![allow(dead_code, reason = "the benchmarks and the examples' tests use only some")]

use gpu_primitives_image::{Color, Element, Shape};

/// Elements of either type, held exactly.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub shape: Shape,
    pub element: Element,
    pub values: Vec<f64>,
}

impl Image {
    pub fn of_bytes(shape: Shape, bytes: &[u8]) -> Self {
        Self { shape, element: Element::U8, values: bytes.iter().map(|&byte| byte.into()).collect() }
    }

    /// `value(image, x, y, channel)` everywhere, rounded and saturated for `u8`.
    pub fn from_fn(shape: Shape, element: Element, value: impl Fn(u32, i64, i64, u32) -> f64) -> Self {
        let mut values = Vec::new();
        for line in 0..shape.batch * shape.height {
            for x in 0..shape.width {
                let at =
                    |channel| value(line / shape.height, x.into(), (line % shape.height).into(), channel);
                values.extend((0..shape.channels).map(at));
            }
        }
        if element == Element::U8 {
            values.iter_mut().for_each(|value| *value = (*value + 0.5).floor().clamp(0.0, 255.0));
        }
        Self { shape, element, values }
    }

    /// Mirrored outside the image.
    pub fn at(&self, image: u32, x: i64, y: i64, channel: u32) -> f64 {
        let Shape { width, height, channels, .. } = self.shape;
        let line = (image * height) as usize + mirror(y, height);
        self.values[(line * width as usize + mirror(x, width)) * channels as usize + channel as usize]
    }

    /// As it lies in memory, with no padding.
    pub fn bytes(&self) -> Vec<u8> {
        match self.element {
            Element::U8 => self.values.iter().map(|&value| value as u8).collect(),
            _ => self.values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect(),
        }
    }
}

fn mirror(mut at: i64, size: u32) -> usize {
    let last = i64::from(size) - 1;
    while last > 0 && !(0..=last).contains(&at) {
        at = if at < 0 { -at } else { 2 * last - at };
    }
    at.clamp(0, last) as usize
}

pub fn convert(input: &Image, from: Color, to: Color) -> Image {
    let letters = |color| format!("{color:?}").to_lowercase().replace("gray", "y");
    let (from, to, is_u8) = (letters(from), letters(to), input.element == Element::U8);
    let shape = Shape { channels: to.len() as u32, ..input.shape };
    Image::from_fn(shape, input.element, |image, x, y, channel| {
        let get = |letter| from.find(letter).map(|channel| input.at(image, x, y, channel as u32));
        let weights =
            if is_u8 { [9798.0, 19235.0, 3735.0].map(|w| w / 32768.0) } else { [0.299, 0.587, 0.114] };
        match to.as_bytes()[channel as usize] as char {
            'a' => get('a').unwrap_or(if is_u8 { 255.0 } else { 1.0 }),
            letter => get(letter).or(get('y')).unwrap_or_else(|| {
                "rgb".chars().zip(weights).map(|(letter, weight)| get(letter).unwrap() * weight).sum()
            }),
        }
    })
}

pub fn nv12(input: &Image) -> Image {
    let height = input.shape.height / 3 * 2;
    Image::from_fn(Shape { height, channels: 3, ..input.shape }, Element::U8, |image, x, y, channel| {
        let [u, v] = [0, 1].map(|k| input.at(image, x / 2 * 2 + k, i64::from(height) + y / 2, 0) - 128.0);
        let chroma = [1.596 * v, -0.813 * v - 0.391 * u, 2.018 * u];
        1.164 * (input.at(image, x, y, 0) - 16.0).max(0.0) + chroma[channel as usize]
    })
}

/// With these weights along each axis, scaled to sum to 1.
pub fn blur(input: &Image, weights: &[f64]) -> Image {
    let (total, radius) = (weights.iter().sum::<f64>(), weights.len() as i64 / 2);
    let pass = |input: &Image, element, (dx, dy): (i64, i64)| {
        Image::from_fn(input.shape, element, |image, x, y, channel| {
            let terms =
                (-radius..).zip(weights).map(|(k, w)| w * input.at(image, x + k * dx, y + k * dy, channel));
            terms.sum::<f64>() / total
        })
    };
    pass(&pass(input, Element::F32, (1, 0)), input.element, (0, 1))
}

pub fn sobel(input: &Image, element: Element) -> Image {
    Image::from_fn(input.shape, element, |image, x, y, channel| {
        let at = |dx, dy| input.at(image, x + dx, y + dy, channel);
        let across = at(1, -1) + 2.0 * at(1, 0) + at(1, 1) - at(-1, -1) - 2.0 * at(-1, 0) - at(-1, 1);
        let down = at(-1, 1) + 2.0 * at(0, 1) + at(1, 1) - at(-1, -1) - 2.0 * at(0, -1) - at(1, -1);
        (across * across + down * down).sqrt()
    })
}

pub fn resize(input: &Image, width: u32, height: u32, is_bilinear: bool) -> Image {
    let place = |at: i64, from: u32, to: u32| {
        let (at, scale) = (at as f64, 1.0 / (f64::from(to) / f64::from(from)));
        let at = if is_bilinear { (at + 0.5) * scale - 0.5 } else { (at * scale).floor() };
        let at = at.clamp(0.0, f64::from(from - 1));
        [(at as i64, 1.0 - at.fract()), (at as i64 + 1, at.fract())]
    };
    Image::from_fn(Shape { width, height, ..input.shape }, input.element, |image, x, y, channel| {
        let (columns, lines) = (place(x, input.shape.width, width), place(y, input.shape.height, height));
        lines.iter().flat_map(|(y, v)| columns.map(|(x, u)| u * v * input.at(image, x, *y, channel))).sum()
    })
}

pub fn threshold(input: &Image, level: f64, [otherwise, above]: [f64; 2], element: Element) -> Image {
    let values = input.values.iter().map(|&value| if value > level { above } else { otherwise }).collect();
    Image { shape: input.shape, element, values }
}

pub fn normalize(input: &Image, scale: f64, means: &[f64], deviations: &[f64]) -> Image {
    Image::from_fn(input.shape, Element::F32, |image, x, y, channel| {
        (input.at(image, x, y, channel) * scale - means[channel as usize]) / deviations[channel as usize]
    })
}

/// Gray, a 5 x 5 blur, the Sobel magnitude, and a threshold.
pub fn edges(rgb: &Image, level: f64) -> Image {
    let blurred = blur(&convert(rgb, Color::Rgb, Color::Gray), &[1.0, 4.0, 6.0, 4.0, 1.0]);
    threshold(&sobel(&blurred, Element::F32), level, [0.0, 255.0], Element::U8)
}
