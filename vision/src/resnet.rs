//! DETR's backbone, ResNet-50.
//!
//! With channels last, a convolution is one matrix product. Batch norm is frozen, so it joins the
//! shortcut and the rectifier in one pass over that product.

use candle_core::{Device, Result, Storage, Tensor};

use crate::layers::{EPSILON, Weights};

const ROOT: &str = "model.backbone.conv_encoder.model";
const BLOCKS: [usize; 4] = [3, 4, 6, 3];
/// Pixels in one product: enough to keep it efficient, and few enough to stay in the cache.
const BAND: usize = 1024;

pub struct Map {
    pub height: usize,
    pub width: usize,
    pub values: Vec<f32>,
}

impl Map {
    fn channels(&self) -> usize {
        self.values.len() / (self.height * self.width)
    }

    fn strided(&self, stride: usize, channels: usize) -> Self {
        let [height, width] = [self.height, self.width].map(|size| size.div_ceil(stride));
        Self { height, width, values: Vec::with_capacity(height * width * channels) }
    }

    /// The pixels of a square around one, row by row. `None` is past the edge.
    fn window(&self, (y, x): (usize, usize), size: usize) -> impl Iterator<Item = Option<&[f32]>> {
        let channels = self.channels();
        (0..size * size).map(move |place| {
            let y = (y + place / size).checked_sub(size / 2).filter(|&y| y < self.height)?;
            let x = (x + place % size).checked_sub(size / 2).filter(|&x| x < self.width)?;
            Some(&self.values[(y * self.width + x) * channels..][..channels])
        })
    }

    /// Its values are never negative, so 0 does for what is past the edge.
    fn max_pooled(&self) -> Self {
        let mut pooled = self.strided(2, self.channels());
        for place in 0..pooled.height * pooled.width {
            let start = pooled.values.len();
            pooled.values.resize(start + self.channels(), 0.0);
            for pixel in
                self.window((place / pooled.width * 2, place % pooled.width * 2), 3).flatten()
            {
                pooled.values[start..]
                    .iter_mut()
                    .zip(pixel)
                    .for_each(|(most, value)| *most = most.max(*value));
            }
        }
        pooled
    }
}

/// What follows a convolution's batch norm.
enum Activation {
    Nothing,
    Rectify,
    /// The sum takes the shortcut's place in memory.
    AddAndRectify(Map),
}

fn convolve(
    weights: &Weights,
    [name, norm]: [String; 2],
    input: &Map,
    stride: usize,
    then: Activation,
) -> Result<Map> {
    let kernel = weights.get(&format!("{ROOT}.{name}.weight"))?;
    let (outputs, inputs, size, _) = kernel.dims4()?;
    let kernel = channels_last(&kernel)?.t()?;
    let part = |part: &str| weights.get(&format!("{ROOT}.{norm}.{part}"));
    let scale = (part("weight")? / (part("running_var")? + f64::from(EPSILON))?.sqrt()?)?;
    let shift = (part("bias")? - (part("running_mean")? * &scale)?)?.to_vec1::<f32>()?;
    let scale = scale.to_vec1::<f32>()?;
    let (mut output, floor) = match then {
        Activation::Nothing => (input.strided(stride, outputs), f32::MIN),
        Activation::Rectify => (input.strided(stride, outputs), 0.0),
        Activation::AddAndRectify(shortcut) => (shortcut, 0.0),
    };
    let pixels = output.height * output.width;
    let blank = vec![0.0; inputs];
    for start in (0..pixels).step_by(BAND) {
        let end = pixels.min(start + BAND);
        let mut windows = Vec::with_capacity((end - start) * size * size * inputs);
        for place in start..end {
            let centre = (place / output.width * stride, place % output.width * stride);
            input
                .window(centre, size)
                .for_each(|pixel| windows.extend_from_slice(pixel.unwrap_or(&blank)));
        }
        let product = Tensor::from_vec(windows, (end - start, size * size * inputs), &Device::Cpu)?
            .matmul(&kernel)?;
        output.values.resize(output.values.len().max(end * outputs), 0.0);
        with_values(&product, |product| {
            for (pixel, sums) in
                output.values[start * outputs..].chunks_mut(outputs).zip(product.chunks(outputs))
            {
                for ((value, sum), (scale, shift)) in
                    pixel.iter_mut().zip(sums).zip(scale.iter().zip(&shift))
                {
                    *value = (*value + sum * scale + shift).max(floor);
                }
            }
        })?;
    }
    Ok(output)
}

/// A row for each output, in the order of a window. candle's own transpose is far slower.
pub fn channels_last(kernel: &Tensor) -> Result<Tensor> {
    let (outputs, inputs, size, _) = kernel.dims4()?;
    let area = size * size;
    let mut rows = Vec::<f32>::with_capacity(kernel.elem_count());
    with_values(kernel, |values| {
        for output in values.chunks(inputs * area) {
            (0..area).for_each(|place| rows.extend(output[place..].iter().step_by(area)));
        }
    })?;
    Tensor::from_vec(rows, (outputs, area * inputs), &Device::Cpu)
}

/// Lends a whole, contiguous tensor's values without a copy.
fn with_values(tensor: &Tensor, read: impl FnOnce(&[f32])) -> Result<()> {
    let Storage::Cpu(storage) = &*tensor.storage_and_layout().0 else {
        unreachable!("there is no other device")
    };
    storage.as_slice().map(read)
}

pub fn features(weights: &Weights, image: &Map) -> Result<Map> {
    let mut map =
        convolve(weights, ["conv1", "bn1"].map(str::to_owned), image, 2, Activation::Rectify)?
            .max_pooled();
    for (layer, blocks) in (1..).zip(BLOCKS) {
        for block in 0..blocks {
            let named = |parts: [&str; 2]| parts.map(|part| format!("layer{layer}.{block}.{part}"));
            let stride = if block == 0 && layer > 1 { 2 } else { 1 };
            let narrow = convolve(weights, named(["conv1", "bn1"]), &map, 1, Activation::Rectify)?;
            let narrow =
                convolve(weights, named(["conv2", "bn2"]), &narrow, stride, Activation::Rectify)?;
            if block == 0 {
                map = convolve(
                    weights,
                    named(["downsample.0", "downsample.1"]),
                    &map,
                    stride,
                    Activation::Nothing,
                )?;
            }
            map = convolve(
                weights,
                named(["conv3", "bn3"]),
                &narrow,
                1,
                Activation::AddAndRectify(map),
            )?;
        }
    }
    Ok(map)
}
