// An `LzJob`.
struct Job { input_byte: u32, descriptor_word: u32, output_byte: u32, output_bytes: u32, descriptors: u32 }

// The bytes of a job's output that one workgroup expands, and the span that has the first of them.
struct Segment { job: Job, first: u32, end: u32, span: u32 }

// A link says what a byte of the output is: VALUE with the byte itself, or FAR with the place of an
// earlier byte of the window that it equals. A window is some segments, each padded to one size.
const FAR = 0x80000000u;
const VALUE = 0xC0000000u;
