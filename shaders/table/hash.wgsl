// The layout of a hash table, for the kernels that include this.
//
// A slot is one word: the row that holds its key, with bits of the key's hash above it. So a key
// of any width and any value is claimed by one 32-bit compare-exchange, the lowest row wins by an
// atomic minimum, and keys are fetched almost only where they match. A key lies in the first bucket
// of four slots, from its home on, that had room.
{% set WORDS = option("WORDS", [1, 2]) %}
{{ table("stored_keys", WORDS) }}
{{ param("row_mask", "u32") }}
{{ param("bucket_mask", "u32") }}
{{ param("max_probes", "u32") }}
alias Key = {{ words(WORDS) }};

// `row_mask` leaves room for this, and for the mark of `table/hash_trim.wgsl` just below it.
const EMPTY = 0xFFFFFFFFu;

// Each word goes through MurmurHash3's finalizer.
fn hash_of(key: Key) -> u32 {
    var hash = 0x9E3779B9u;
    {% for k in range(WORDS) %}
    hash ^= {{ word("key", k, WORDS) }};
    hash = (hash ^ (hash >> 16u)) * 0x85EBCA6Bu;
    hash = (hash ^ (hash >> 13u)) * 0xC2B2AE35u;
    hash ^= hash >> 16u;
    {% endfor %}
    return hash;
}

// A slot XOR its own tag is its row. With another tag, or with no row, it is no row.
fn tag_of(hash: u32) -> u32 { return hash & ~row_mask(); }
fn is_row(untagged: u32) -> bool { return untagged < row_mask() - 1u; }

fn row_has(row: u32, key: Key) -> bool {
    let stored = load_stored_keys(row);
    return true{% for k in range(WORDS) %} & ({{ word("stored", k, WORDS) }} == {{ word("key", k, WORDS) }}){% endfor %};
}
