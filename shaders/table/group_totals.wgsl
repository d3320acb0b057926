// The layout of a group aggregation's `totals`: a header, then a plane for each word of a group's accumulators.
//
// A wide sum is a number in base 2^32 with signed digits, whose carries ripple only when a digit
// overflows. Eleven digits hold any sum of f32 exactly (a Kulisch accumulator), and one more word has
// the signs of its infinities. Its point is placed so that a typical value lies in one digit. That
// digit and its two neighbours are the window, and most sums never leave it. No result depends on this.
//
// Needs:    `totals` declared.
{{ param("plane_words", "u32") }}

const HEADER_WORDS = 32u;
// Not 0 if a sum has touched a word outside its window.
const HAS_LEFT_WINDOW = 0u;
const EXACT_DIGITS = 11u;

// For each statistic, the sum of a sample's exponents, and then their number.
fn sample_word(statistic: u32) -> u32 { return 2u + 2u * statistic; }

fn total_word(group: u32, word: u32) -> u32 { return HEADER_WORDS + word * plane_words() + group; }

// A sum counts units of 2^(−149 − shift).
struct Scale { shift: u32, window: u32 }

fn scale_for(exponents: u32, count: u32) -> Scale {
    let lowest_bit = select(126u, exponents / max(count, 1u), count != 0u) - 1u;
    // That leaves three bits for smaller values, and four for larger ones and their sums.
    let shift = (3u - lowest_bit) % 32u;
    return Scale(shift, max((lowest_bit + shift) / 32u, 1u) - 1u);
}

fn scale_of(statistic: u32) -> Scale {
    return scale_for(load_totals(sample_word(statistic)), load_totals(sample_word(statistic) + 1u));
}
