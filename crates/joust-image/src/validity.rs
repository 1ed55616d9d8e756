//! Whether an image shows anything, and the hash by which it is known again.

use std::f64::consts::PI;

use image::RgbImage;

const LEAST_EDGE: u32 = 64;
const LEAST_DEVIATION: f64 = 2.0;
const MEASURED_EDGE: usize = 256;
const HASHED_EDGE: usize = 32;

struct Luma {
    width: usize,
    height: usize,
    levels: Vec<f64>,
}

impl Luma {
    /// Each level is the mean of a box of the levels of something larger.
    fn averaged(
        [width, height]: [usize; 2],
        from: [usize; 2],
        level: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let span = |at: usize, size: usize, whole: usize| {
            at * whole / size..((at + 1) * whole / size).max(at * whole / size + 1)
        };
        let mean = |place: usize| {
            let across = span(place % width, width, from[0]);
            let down = span(place / width, height, from[1]);
            let count = (across.len() * down.len()) as f64;
            down.map(|y| across.clone().map(|x| level(x, y)).sum::<f64>()).sum::<f64>() / count
        };
        Self { width, height, levels: (0..width * height).map(mean).collect() }
    }

    fn of(image: &RgbImage) -> Self {
        let edges = [image.width(), image.height()].map(|edge| edge as usize);
        let size = edges
            .map(|edge| (edge * MEASURED_EDGE / edges[0].max(edges[1]).max(MEASURED_EDGE)).max(1));
        Self::averaged(size, edges, |x, y| {
            let [red, green, blue] = image[(x as u32, y as u32)].0;
            0.299 * f64::from(red) + 0.587 * f64::from(green) + 0.114 * f64::from(blue)
        })
    }

    fn deviation(&self) -> f64 {
        let count = self.levels.len() as f64;
        let mean = self.levels.iter().sum::<f64>() / count;
        (self.levels.iter().map(|level| (level - mean).powi(2)).sum::<f64>() / count).sqrt()
    }

    /// A bit for each of the 64 lowest frequencies, set if it is above their median.
    fn hash(&self) -> u64 {
        let small = Self::averaged([HASHED_EDGE; 2], [self.width, self.height], |x, y| {
            self.levels[y * self.width + x]
        });
        let wave = |frequency: usize, at: usize| {
            (PI * (frequency * (2 * at + 1)) as f64 / (2 * HASHED_EDGE) as f64).cos()
        };
        let strengths: [f64; 64] = std::array::from_fn(|place| {
            let share = |(at, level): (usize, &f64)| {
                level * wave(place % 8, at % HASHED_EDGE) * wave(place / 8, at / HASHED_EDGE)
            };
            small.levels.iter().enumerate().map(share).sum()
        });
        let mut varying = strengths[1..].to_vec();
        varying.sort_by(f64::total_cmp);
        strengths.iter().fold(0, |hash, &strength| hash << 1 | u64::from(strength > varying[31]))
    }
}

/// The perceptual hash of a valid image. An error follows "it".
pub fn likeness(image: &RgbImage) -> Result<u64, String> {
    if image.width().min(image.height()) < LEAST_EDGE {
        return Err(format!("has an edge of under {LEAST_EDGE} pixels"));
    }
    let luma = Luma::of(image);
    (luma.deviation() >= LEAST_DEVIATION).then(|| luma.hash()).ok_or_else(|| "is blank".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_and_the_deviation_match_known_values() {
        let image = RgbImage::from_fn(64, 64, |x, y| {
            [x * x + 3 * y, x * y, 5 * x + y * y].map(|level| level as u8).into()
        });
        assert_eq!(likeness(&image), Ok(0x8001_1f1f_1f3e_7f38));
        assert!((Luma::of(&image).deviation() - 52.104_509).abs() < 1e-6);
    }
}
