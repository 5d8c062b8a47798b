//! Format detection, gzip and UTF-16: any bytes at all, which must mean the same however wrapped.

#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use hybla_fuzz::{Contents, check, read};
use hybla_io::Role;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let plain = check(bytes);
    let assert_same = |wrapped: Vec<u8>| {
        assert_eq!(read(&wrapped, Role::Any).as_ref().map(Contents::of), plain);
    };
    // Only one layer of gzip is removed.
    if !bytes.starts_with(b"\x1f\x8b") {
        let (first, second) = bytes.split_at(bytes.len() / 2);
        assert_same([gzip(first), gzip(second)].concat());
    }
    // Binary formats have zero bytes, and may happen to be valid UTF-8.
    if let Ok(text) = str::from_utf8(bytes)
        && !text.contains('\0')
    {
        let marked = format!("\u{feff}{}", text.strip_prefix('\u{feff}').unwrap_or(text));
        let order = if bytes.len().is_multiple_of(2) { u16::to_le_bytes } else { u16::to_be_bytes };
        assert_same(marked.encode_utf16().flat_map(order).collect());
    }
});

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
