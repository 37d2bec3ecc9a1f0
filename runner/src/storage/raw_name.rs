//! Text that leads back to a file whose name is not UTF-8, so that such a name can be a parameter. Each byte that is no
//! text stands as one of Unicode's last 128 code points, which are private or no characters at all.

use std::{borrow::Cow, ffi::OsString, os::unix::ffi::OsStringExt, path::Path};

const BYTE_ZERO: u32 = 0x10_FF00;

pub(super) fn text_of(name: &[u8]) -> String {
    let stand_in = |&byte: &u8| char::from_u32(BYTE_ZERO + u32::from(byte));
    name.utf8_chunks().flat_map(|part| part.valid().chars().chain(part.invalid().iter().filter_map(stand_in))).collect()
}

pub(super) fn path_of(text: &str) -> Cow<'_, Path> {
    let byte_of = |c: char| u8::try_from(u32::from(c).checked_sub(BYTE_ZERO)?).ok().filter(|byte| !byte.is_ascii());
    if !text.chars().any(|c| byte_of(c).is_some()) {
        return Path::new(text).into();
    }
    let mut bytes = Vec::new();
    for c in text.chars() {
        match byte_of(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(OsString::from_vec(bytes).into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn a_name_comes_back_byte_for_byte() {
        for name in [&b"in/plain.csv"[..], "in/café.csv".as_bytes(), b"caf\xe9/\xff\x80\xc3.csv"] {
            assert_eq!(path_of(&text_of(name)).as_os_str().as_bytes(), name);
        }
    }
}
