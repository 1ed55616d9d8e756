//! The data under git's `GIT binary patch` line: a whole file, or a delta against the old one.

use std::io::Read;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const MOST_BYTES: usize = 32 << 20;

/// The new file. `lines` begin with `literal SIZE` or `delta SIZE`.
pub fn apply(old: &[u8], lines: &[&str]) -> Option<Vec<u8>> {
    let (kind, size) = lines.first()?.split_once(' ')?;
    let size: usize = size.parse().ok().filter(|size| *size <= MOST_BYTES)?;
    let packed = lines[1..].iter().map(|line| decode(line)).collect::<Option<Vec<_>>>()?.concat();
    let mut data = Vec::new();
    flate2::read::ZlibDecoder::new(&packed[..])
        .take(size as u64 + 1)
        .read_to_end(&mut data)
        .ok()?;
    match kind {
        _ if data.len() != size => None,
        "literal" => Some(data),
        "delta" => patched(old, &data),
        _ => None,
    }
}

/// A letter for the length, and then git's own base 85.
fn decode(line: &str) -> Option<Vec<u8>> {
    let (length, digits) = line.as_bytes().split_first()?;
    let length = DIGITS[10..62].iter().position(|letter| letter == length)? + 1;
    let number = |group: &[u8]| {
        group.iter().try_fold(0_u32, |sum, digit| {
            sum.checked_mul(85)?.checked_add(DIGITS.iter().position(|it| it == digit)? as u32)
        })
    };
    let groups = digits.chunks(5).map(|group| number(group).map(u32::to_be_bytes));
    Some(groups.collect::<Option<Vec<_>>>()?.concat().get(..length)?.to_vec())
}

fn patched(old: &[u8], mut delta: &[u8]) -> Option<Vec<u8>> {
    let old_size = size(&mut delta)?;
    let new_size = size(&mut delta).filter(|size| *size <= MOST_BYTES && old_size == old.len())?;
    let mut new = Vec::new();
    while let Some(&order) = delta.split_off_first().filter(|_| new.len() < new_size) {
        if order < 0x80 {
            new.extend(delta.split_off(..usize::from(order))?);
            continue;
        }
        // Each low bit says whether one byte of the offset, or of the length, follows.
        let mut fields = [0; 8];
        for bit in (0..7).filter(|bit| order >> bit & 1 == 1) {
            fields[bit] = *delta.split_off_first()?;
        }
        let fields = u64::from_le_bytes(fields);
        let length = Some((fields >> 32) as usize).filter(|length| *length > 0).unwrap_or(0x10000);
        new.extend(old.get(fields as u32 as usize..)?.get(..length)?);
    }
    (new.len() == new_size).then_some(new)
}

/// Seven bits to a byte, the lowest first.
fn size(delta: &mut &[u8]) -> Option<usize> {
    let length = delta.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
    Some(
        delta.split_off(..length)?.iter().rfold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f)),
    )
}
