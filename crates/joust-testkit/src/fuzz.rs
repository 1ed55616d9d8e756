//! Seeded damage to well-formed input.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use fastrand::Rng;

/// What parsers tend to stumble on.
const WORDS: [&[u8]; 14] = [
    b"\n",
    b"\r\n",
    b"\0",
    b"\xff",
    b"\"",
    b"\\",
    b"-1",
    b"0",
    b"4294967296",
    b"18446744073709551615",
    b"1e999",
    "é".as_bytes(),
    "\u{2028}".as_bytes(),
    b"[[[[[[[[",
];

/// Calls `check` on `runs` damaged copies of the samples, or on as many as `JOUST_FUZZ_RUNS` says.
/// If it panics, the input is printed, to be kept as a test.
pub fn fuzz(samples: &[&[u8]], runs: u64, mut check: impl FnMut(&[u8])) {
    let runs =
        std::env::var("JOUST_FUZZ_RUNS").map_or(runs, |runs| runs.parse().expect("a number"));
    for seed in 0..runs {
        let mut rng = Rng::with_seed(seed);
        let mut input = samples[rng.usize(..samples.len())].to_vec();
        for _ in 0..rng.usize(1..=4) {
            let donor = samples[rng.usize(..samples.len())];
            damage(&mut input, donor, &mut rng);
        }
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| check(&input))) {
            eprintln!("seed {seed}: b\"{}\"", input.escape_ascii());
            resume_unwind(panic);
        }
    }
}

fn damage(input: &mut Vec<u8>, donor: &[u8], rng: &mut Rng) {
    let mut stretch = |bytes: &[u8]| {
        let start = rng.usize(..=bytes.len());
        let longest = [1, 4, 64][rng.usize(..3)];
        start..(start + rng.usize(..=longest)).min(bytes.len())
    };
    let own = stretch(input);
    let given = &donor[stretch(donor)];
    let line =
        |at: usize| input[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let lines = line(own.start)..line(own.end);
    let (place, new) = match rng.u8(..8) {
        0 => (own.start..input.len(), Vec::new()),
        1 => (own, Vec::new()),
        2 => (lines, Vec::new()),
        3 => (lines.start..lines.start, input[lines].to_vec()),
        4 => (own, given.to_vec()),
        5 => (own, WORDS[rng.usize(..WORDS.len())].to_vec()),
        6 => (own.clone(), Vec::from_iter(input[own].iter().map(|byte| byte ^ (1 << rng.u8(..8))))),
        _ => (own.clone(), Vec::from_iter(own.map(|_| rng.u8(..)))),
    };
    input.splice(place, new);
}
