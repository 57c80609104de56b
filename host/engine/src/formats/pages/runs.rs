//! Parquet's hybrid of repeated and bit-packed runs, which holds a page's nulls and its dictionary codes.

use arrow::buffer::BooleanBuffer;

/// The most that a packed run with a header of one byte holds, which is what other writers make.
const RUN_VALUES: usize = 63 * 8;

/// A page's definition levels, after their length.
pub(super) fn push_levels(valid: &BooleanBuffer, out: &mut Vec<u8>) {
    let start = out.len() + size_of::<u32>();
    out.resize(start, 0);
    if valid.has_false() {
        let bytes = valid.len().div_ceil(8);
        push_header(bytes << 1 | 1, out);
        out.extend_from_slice(&valid.sliced()[..bytes]);
    } else {
        push_header(valid.len() << 1, out);
        out.push(1);
    }
    let length = (out.len() - start) as u32;
    out[start - size_of::<u32>()..start].copy_from_slice(&length.to_le_bytes());
}

/// Codes into a dictionary of `entries`, after their width.
pub(super) fn push_codes(codes: &[u16], entries: usize, out: &mut Vec<u8>) {
    let width = entries.max(2).next_power_of_two().ilog2() as usize;
    out.push(width as u8);
    for run in codes.chunks(RUN_VALUES) {
        if run[1..] == run[..run.len() - 1] {
            push_header(run.len() << 1, out);
            out.extend_from_slice(&run[0].to_le_bytes()[..width.div_ceil(8)]);
            continue;
        }
        push_header(run.len().div_ceil(8) << 1 | 1, out);
        let (groups, rest) = run.as_chunks();
        groups.iter().for_each(|group| pack(group, width, out));
        if !rest.is_empty() {
            pack(&std::array::from_fn(|it| rest.get(it).copied().unwrap_or(0)), width, out);
        }
    }
}

#[inline(always)]
fn pack(group: &[u16; 8], width: usize, out: &mut Vec<u8>) {
    let half = |codes: &[u16]| u128::from(codes.iter().rfold(0, |bits, code| bits << width | u64::from(*code)));
    let end = out.len() + width;
    out.extend_from_slice(&(half(&group[..4]) | half(&group[4..]) << (4 * width)).to_le_bytes());
    out.truncate(end);
}

fn push_header(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
