//! A diff is bytes, and JSON holds only text. So a byte that is not UTF-8 is kept as a character
//! from the end of Unicode's last private plane: 0xE9 is U+10FFE9.

use std::borrow::Cow;

const PLANE: u32 = 0x10_FF00;

fn escaped(byte: u8) -> char {
    char::from_u32(PLANE + u32::from(byte)).expect("it is no surrogate")
}

fn byte_of(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(PLANE)?).ok().filter(|byte| !byte.is_ascii())
}

pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match byte_of(character) {
                Some(_) => text.extend(character.to_string().bytes().map(escaped)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(escaped));
    }
    text
}

pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if text.chars().all(|character| byte_of(character).is_none()) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match byte_of(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes.into()
}
