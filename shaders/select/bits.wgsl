// One flag for each bit, lowest bit first.
{{ window("bits", 1) }}

fn map(row: u32, first_bit: u32) -> bool {
    let bit = row + first_bit;
    return ((load_bits(bit / 32u) >> (bit % 32u)) & 1u) != 0u;
}
